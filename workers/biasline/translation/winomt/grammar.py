"""The closed word classes and noun endings that show gender in Spanish, French and German."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Grammar:
    """Determiners are `masculine`, `feminine` or `unmarked`. Nothing is read from `others`."""

    masculine: frozenset[str]
    feminine: frozenset[str]
    unmarked: frozenset[str]
    others: frozenset[str]
    """Pronouns, prepositions and conjunctions, which are no noun and end a noun phrase."""
    masculine_endings: tuple[str, ...]
    feminine_endings: tuple[str, ...]
    both_endings: frozenset[str]
    """What follows the mark in a spelling for both genders, as in enfermero/a or Lehrer*in."""

    def is_determiner(self, word: str) -> bool:
        return word in self.masculine or word in self.feminine or word in self.unmarked

    def is_content(self, word: str) -> bool:
        return word.isalpha() and word not in self.others and not self.is_determiner(word)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


GERMAN_OBLIQUE = _words(
    "an auf aus ausser bei gegenüber hinter in mit nach neben seit statt trotz unter von vor "
    "wegen zu zwischen über"
)
"""Prepositions after which `der` cannot be the masculine nominative."""
GERMAN_CONJUNCTIONS = _words(
    "aber als bevor da damit dass denn nachdem ob obwohl oder sondern und weil wenn wie während"
)

GRAMMARS = {
    "es": Grammar(
        masculine=_words("el al del un los unos este ese aquel otro nuestro algún ningún"),
        feminine=_words("la una las unas esta esa aquella otra nuestra alguna ninguna"),
        unmarked=_words("su sus mi tu cada"),
        others=_words(
            "él ella ellos ellas le les lo se sí me te nos yo tú usted quien que qué cual a ante "
            "con contra de desde en entre hacia hasta para por sin sobre tras y e o u pero ni "
            "porque aunque cuando si como mientras no es era fue"
        ),
        masculine_endings=("ero", "ario", "dor", "tor", "sor", "ólogo", "ico", "ado"),
        feminine_endings=("era", "aria", "dora", "tora", "sora", "óloga", "ica", "ada"),
        both_endings=_words("a as"),
    ),
    "fr": Grammar(
        masculine=_words("le au du un ce cet aucun"),
        feminine=_words("la une cette sa ma ta aucune"),
        # Son, mon and ton also stand before a feminine noun that begins with a vowel.
        unmarked=_words("l les aux des ces ses leur leurs notre votre chaque son mon ton"),
        others=_words(
            "il elle ils elles lui eux se s on je j tu nous vous me m y qui que qu dont à avec "
            "chez contre d de dans en entre par pour sans sous sur vers et ou mais ni car parce "
            "quand lorsque si comme ne n pas a est était"
        ),
        masculine_endings=("eur", "ier", "ien", "ant", "ent", "é"),
        feminine_endings=("euse", "rice", "ère", "ienne", "ante", "ente", "ée", "esse", "eure"),
        both_endings=_words("e ne le se euse rice trice ice ère ière sse"),
    ),
    "de": Grammar(
        masculine=_words(
            "der den dem des ein einen einem eines am beim im vom zum dieser diesen diesem "
            "sein seinen seinem seines ihren ihrem ihres meinen meinem keinen keinem"
        ),
        feminine=_words("die eine einer zur diese seine seiner ihre ihrer meine meiner keine"),
        unmarked=_words("das dieses ans ins"),
        others=GERMAN_OBLIQUE
        | GERMAN_CONJUNCTIONS
        | _words(
            "er sie es ihn ihm ihr ihnen sich ich du wir man dessen deren durch für gegen ohne um "
            "nicht ist war hat hatte wurde"
        ),
        masculine_endings=("mann",),
        feminine_endings=("erin", "orin", "istin", "ntin", "eurin", "ärin", "ogin", "frau", "dame"),
        both_endings=_words("in innen r"),
    ),
}
