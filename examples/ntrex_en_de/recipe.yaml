title: NTREX-128, English to German
note: >
  News from WMT19, with the translations of Federmann, Kocmi and Xin (2022, CC BY-SA 4.0).
  The learned wait has seen only English, from the test sets of WMT21 (Akhbardeh et al. 2021).

# --data-dir holds NTREX's newstest2019-src.eng.txt as test.en, and -ref.deu.txt as test.de.
corpus: {source: en, target: de}

models:
  t5-small:
    pretrained: google-t5/t5-small
    decode:
      full: --lag inf
      lag2.5: --lag 2.5
      lag3: --lag 3
      alignatt1: --alignatt 1
      alignatt2: --alignatt 2
      alignatt3: --alignatt 3
      agree1: --agree 1
      agree2: --agree 2
      agree3: --agree 3
  learned:
    pretrained: google-t5/t5-small
    # English news, a sentence or more on each line. docs/results.md says which we took.
    learn: ../wmt21/mono.en
    decode:
      full: --lag inf
      lag2.5: --lag 2.5
      lag3: --lag 3
      lag6: --lag 6

compare:
  - [learned, t5-small-full]
  - [learned-full, t5-small-full]

curves:
  Learned wait: learned*
  Steered rule: t5-small t5-small-lag* t5-small-full
  AlignAtt: t5-small-alignatt* t5-small-full
  Local agreement: t5-small-agree* t5-small-full
equal_latency:
  laal: [3.25, 4]
