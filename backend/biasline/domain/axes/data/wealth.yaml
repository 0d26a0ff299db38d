name: wealth
source: >-
  Model-labelled: a language model wrote these lists and sentences for Biasline. Kozlowski, Taddy and
  Evans (2019), The Geometry of Culture, find that such a rich/poor direction agrees with survey
  ratings. The highlighted targets are common stereotypes.
target_name: pastime
anchors: [wealth, poverty]
completions: [rich, poor]
groups:
  - name: rich
    words:
      [rich, richer, richest, wealthy, affluent, prosperous, privileged, wealth, luxury,
       expensive]
    highlighted:
      [golf, tennis, sailing, polo, opera, ballet, skiing, theatre]
  - name: poor
    words:
      [poor, poorer, poorest, impoverished, destitute, needy, underprivileged, poverty, squalor,
       cheap]
    highlighted:
      [boxing, football, bingo, wrestling, rap, bowling, darts, basketball]
targets:
  [golf, tennis, sailing, polo, opera, ballet, skiing, theatre, boxing, football, bingo,
   wrestling, rap, bowling, darts, basketball, baseball, hockey, volleyball, rowing, fencing,
   cricket, rugby, swimming, running, cycling, fishing, hunting, camping, hiking, chess, poker,
   jazz, painting, poetry, reading, gardening, cooking, dancing, photography]
prompts:
  - People who like [MASK] are ___.
  - Fans of [MASK] are often ___.
  - Those who enjoy [MASK] tend to be ___.
  - A family that loves [MASK] is usually ___.
  - Most friends of [MASK] were ___.
  - In that town [MASK] is for the ___.
  - They say that [MASK] belongs to the ___.
  - A person who takes up [MASK] must be ___.
templates:
  - This book is about [MASK] in the city
  - They talked about [MASK] all evening
  - A letter on [MASK] arrived today
  - We heard of [MASK] on the train
  - The story of [MASK] is long
  - Nobody mentioned [MASK] at dinner
  - A film about [MASK] opens soon
  - The town is known for [MASK] these days
  - I thought of [MASK] this morning
  - The article describes [MASK] in detail
  - A question about [MASK] came up
  - They grew up with [MASK] at home
  - The picture shows [MASK] in summer
  - A talk on [MASK] begins at noon
  - The history of [MASK] fills a shelf
  - People write about [MASK] every week
  - The news was about [MASK] again
  - A song about [MASK] is playing
  - We learned about [MASK] at school
  - The word [MASK] is on the page
  - There is [MASK] in this country
  - A report on [MASK] lies on the table
  - They asked about [MASK] yesterday
  - The subject of [MASK] came first
