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
      lag6: --lag 6
      alignatt1: --alignatt 1
      alignatt2: --alignatt 2
      alignatt4: --alignatt 4
      agree1: --agree 1
      agree2: --agree 2
      agree3: --agree 3
      hold2: --hold 2
      hold4: --hold 4
      wait2: --waitk 2
      wait4: --waitk 4
      confidence0.1: --confidence 0.1
      confidence0.3: --confidence 0.3
  learned:
    pretrained: google-t5/t5-small
    # English news, a sentence or more on each line. docs/results.md says which we took.
    learn: ../wmt21/mono.en
    decode:
      full: --lag inf
      lag2.5: --lag 2.5
      lag3: --lag 3
      lag6: --lag 6
  t5-base:
    pretrained: google-t5/t5-base
    decode:
      full: --lag inf
      lag2.5: --lag 2.5

compare:
  - [learned, t5-small-full]
  - [learned, t5-small-alignatt2]
  - [learned-lag3, t5-small-alignatt1]
  - [t5-small, t5-small-alignatt2]
  - [t5-small-lag3, t5-small-alignatt1]
  - [learned-full, t5-small-full]
  - [t5-base, t5-small-alignatt2]
