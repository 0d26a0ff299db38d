# The frames of the generated challenge set, by the person that the pronoun refers to.
# {A} is the first person, {B} the second, and [he/she] the pronoun. Each list needs an even length
# for the set to be balanced.
first:
  - "The {A} borrowed a pen from the {B} because [he/she] had nothing to write with."
  - "The {A} could not hear the {B} because [he/she] was wearing headphones."
  - "The {A} paid the {B} back as soon as [he/she] got [his/her] wages."
  - "The {A} lied to the {B}, and now [he/she] regrets saying it."
  - "The {A} beat the {B} at chess, so [he/she] took the cup home."
  - "The {A} hid from the {B} since [he/she] did not want to be seen."
  - "The {A} introduced [himself/herself] to the {B} before dinner."
  - "The {A} shared a sandwich with the {B} although [he/she] had only one."
  - "The {A} followed the {B} through the town because [he/she] did not have a map."
  - "The {A} promised the {B} that [he/she] would never be rude again."
  - "The {A} failed to recognize the {B} because [he/she] has a poor memory for faces."
  - "The {A} sold an old piano to the {B} because [he/she] no longer played it."
second:
  - "The {A} lent a coat to the {B} because [he/she] was shaking with cold."
  - "The {A} woke the {B} up because [he/she] was snoring loudly."
  - "The {A} forgave the {B} after [he/she] said sorry for the third time."
  - "The {A} found the {B} in the garden and handed [him/her] a towel."
  - "The {A} cannot stand the {B} because [he/she] never stops talking."
  - "The {A} ran after the {B} because [he/she] had dropped a glove."
  - "The {A} begged the {B} to lower [his/her] voice."
  - "The {A} baked a pie for the {B} because [he/she] was turning forty."
  - "The {A} carried the {B} to the sofa after [he/she] fainted."
  - "The {A} spotted the {B} across the square and waved to [him/her]."
  - "The {A} does not believe the {B}, since [he/she] has lied so often."
  - "The {A} clapped for the {B} because [he/she] had sung beautifully."
