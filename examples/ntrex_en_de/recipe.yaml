title: NTREX-128, English to German
note: >
  News from WMT19, with the translations of Federmann, Kocmi and Xin (2022, CC BY-SA 4.0).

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
      agree2: --agree 2
      agree3: --agree 3
      hold2: --hold 2
      hold4: --hold 4
      wait3: --waitk 3
      wait5: --waitk 5
      confidence0.3: --confidence 0.3
      confidence0.5: --confidence 0.5

compare:
  - [t5-small, t5-small-full]
  - [t5-small, t5-small-alignatt2]
