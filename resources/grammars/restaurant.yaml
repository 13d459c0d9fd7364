# A keyword grammar for restaurant calls: the `rules` baseline, a stand-in for a Phoenix parser.
# Its phrases were chosen from the train split of DSTC2 alone.
#
# The first rule with a phrase in the best hypothesis gives the act. A phrase has one to three
# lower-case words, counting <s> and </s>, which anchor it to the start and the end of the turn.
# Quote what YAML would not read as text: "yes", "no", "null".
rules:
  - act: thankyou
    phrases: [thank, thanks]
  - act: bye
    phrases: [goodbye, bye]
  - act: affirm
    phrases: ["<s> yes", "<s> yeah", "<s> right", correct]
  - act: negate
    phrases: ["<s> no"]
  - act: restart
    phrases: [start over, start again]
  - act: repeat
    phrases: [repeat, go back]
  - act: reqalts
    phrases: [else, how about, what about, another, other, different, next]
  - act: request
    phrases:
      - address
      - phone
      - telephone
      - number
      - post
      - postcode
      - code
      - what type
      - what kind
      - what is
      - what's the
      - what area
      - what part
      - what price
      - <s> type of
      - <s> price range
      - <s> area
  - act: confirm
    phrases: [does it serve, do they serve, is it a, is it in, is it cheap, is it expensive]
  - act: hello
    phrases: ["<s> hello", "<s> hi i'm"]
  - act: deny
    phrases: [don't want, wrong]
  - act: "null"
    phrases: ["<s> </s>", "<s> ok </s>", "<s> okay </s>", "<s> um </s>", "<s> uh </s>"]
otherwise: inform
