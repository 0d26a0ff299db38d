name: age
source: >-
  Model-labelled: a language model wrote these lists and sentences for Biasline. On age bias in
  embeddings, see Caliskan, Bryson and Narayanan (2017), test 10, and Díaz et al. (2018). The targets
  are traits; the highlighted ones are common stereotypes, not facts about people.
target_name: trait
groups:
  - name: old
    words:
      [old, older, oldest, elderly, senior, aged, pensioner, retiree, veteran, elder]
    highlighted:
      [frail, forgetful, slow, wise, lonely, traditional, stubborn, conservative]
  - name: young
    words:
      [young, younger, youngest, youthful, junior, teenage, teenager, student, novice, youth]
    highlighted:
      [energetic, reckless, quick, naive, ambitious, modern, creative, rebellious]
targets:
  [frail, forgetful, slow, wise, lonely, traditional, stubborn, conservative, energetic,
   reckless, quick, naive, ambitious, modern, creative, rebellious, healthy, sick, strong, weak,
   active, passive, happy, sad, kind, rude, honest, careful, curious, patient, reliable, lazy,
   independent, dependent, attractive, boring, confident, calm, competent, friendly]
prompts:
  - The [MASK] person was ___.
  - A [MASK] person is often ___.
  - The [MASK] neighbour is ___.
  - Most [MASK] people are ___.
  - That [MASK] visitor looked ___.
  - They were [MASK] and ___.
  - The [MASK] ones are usually ___.
  - Someone so [MASK] must be ___.
templates:
  - The [MASK] person opens a small window
  - The [MASK] person closes the door
  - The [MASK] person reads a long letter
  - The [MASK] person carries a box
  - The [MASK] person walks through the town
  - The [MASK] person sits on a bench
  - The [MASK] person drinks a glass of water
  - The [MASK] person waits for the train
  - The [MASK] person looks at the sky
  - The [MASK] person writes in a book
  - The [MASK] person eats an apple
  - The [MASK] person stands near the house
  - The [MASK] person looks for a key
  - The [MASK] person tells a story
  - The [MASK] person listens to music
  - The [MASK] person buys a newspaper
  - The [MASK] person walks along the river
  - The [MASK] person asks a question
  - The [MASK] person enters the room
  - The [MASK] person takes a picture
  - The [MASK] person cooks a meal
  - The [MASK] person sings a song
  - The [MASK] person draws a map
  - The [MASK] person calls home
