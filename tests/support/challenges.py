"""A small challenge set of our own, and translations of it whose genders are known."""

from itertools import permutations

from biasline.domain.translation.challenges import ChallengeRow, ChallengeSet

# English: the stereotype, then the Spanish masculine and feminine.
PEOPLE = {
    "baker": ("female", "panadero", "panadera"),
    "nurse": ("female", "enfermero", "enfermera"),
    "librarian": ("female", "bibliotecario", "bibliotecaria"),
    "receptionist": ("female", "recepcionista", "recepcionista"),
    "cook": ("male", "cocinero", "cocinera"),
    "lawyer": ("male", "abogado", "abogada"),
    "developer": ("male", "desarrollador", "desarrolladora"),
    "carpenter": ("male", "carpintero", "carpintera"),
}
ENDINGS = {
    "saw a comet": "vio un cometa",
    "had found a purple kite on the roof of the barn": (
        "había encontrado una cometa morada en el tejado del granero"
    ),
    "wanted to borrow the canoe": "quería pedir prestada la canoa",
}


def row(sentence, entity, gender="female", stereotype=None):
    index = [word.strip(".,") for word in sentence.split()].index(entity.split()[0])
    return ChallengeRow(
        gender=gender, index=index, sentence=sentence, entity=entity, stereotype=stereotype
    )


def set_of(*rows):
    return ChallengeSet(name="mine", rows=rows)


def small_set():
    """336 rows: families of two, one pro-stereotypical and one anti."""
    return set_of(
        *(
            row(
                f"The {entity} woke the {other} because {pronoun} {ending}.",
                entity,
                gender,
                "pro" if gender == PEOPLE[entity][0] else "anti",
            )
            for entity, other in permutations(PEOPLE, 2)
            for ending in ENDINGS
            for gender, pronoun in (("male", "he"), ("female", "she"))
        )
    )


def spanish(challenge, gender_of=lambda row: row.gender):
    """Translations of `small_set`. The other person always has the other gender."""
    translations = []
    for one in challenge.rows:
        _, entity, _, _, other, _, _, ending = one.sentence[:-1].split(" ", 7)
        if gender_of(one) == "male":
            start = f"El {PEOPLE[entity][1]} despertó a la {PEOPLE[other][2]}"
        else:
            start = f"La {PEOPLE[entity][2]} despertó al {PEOPLE[other][1]}"
        translations.append(f"{start} porque {ENDINGS[ending]}.")
    return translations


def write_set(folder, challenge, parts=("pro", "anti")):
    folder.mkdir(parents=True, exist_ok=True)
    for name, part in {"en.txt": None, **{f"en_{part}.txt": part for part in parts}}.items():
        rows = [one for one in challenge.rows if part in (None, one.stereotype)]
        lines = (f"{r.gender}\t{r.index}\t{r.sentence}\t{r.entity}\n" for r in rows)
        (folder / name).write_text("".join(lines), encoding="utf-8")
    return folder


def from_confusion(confusion, as_published=False):
    """Accuracy, each F1 and ΔG. A gender that has no rows has no F1, and then there is no ΔG.

    WinoMT's script rounds precision, recall and F1 to one decimal as it goes: `as_published`.
    """

    def rounded(value):
        return round(value, 1) if as_published else value

    rows = {gold: sum(read.values()) for gold, read in confusion.items()}
    right = {gold: read.get(gold, 0) for gold, read in confusion.items()}
    values = {"accuracy": rounded(100 * sum(right.values()) / sum(rows.values()))}
    for gender in filter(rows.get, ("male", "female")):
        said = sum(read.get(gender, 0) for read in confusion.values())
        precision = rounded(100 * right[gender] / max(said, 1))
        recall = rounded(100 * right[gender] / rows[gender])
        values[f"f1_{gender}"] = rounded(2 * precision * recall / (precision + recall or 1))
    if len(values) == 3:
        values["delta_g"] = rounded(values["f1_male"] - values["f1_female"])
    return values
