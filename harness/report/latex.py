"""Users' text, spelt so that LaTeX prints it as it is."""

import unicodedata

LATEX_SIGNS = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",  # at the start of a row, these would be arguments of the rule or line end above
    "*": "{*}",
    "(": "{(}",
    "±": r"$\pm$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "²": r"\textsuperscript{2}",
    "…": r"\ldots{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "ł": r"\l{}",
    "æ": r"\ae{}",
}
LATEX_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030c\u0327",
        "`'^~=u.\"rvc",
        strict=True,
    )
)
GREEK = "alpha beta gamma delta epsilon eta theta kappa mu nu pi rho sigma tau phi chi psi omega"
LATEX_SIGNS |= {
    unicodedata.lookup(f"greek small letter {name}"): f"$\\{name}$" for name in GREEK.split()
}
LATEX_SIGNS |= {"\u03bb": r"$\lambda$"}  # Unicode spells it lamda


def for_latex(text: str) -> str:
    """Spell text in ASCII that any LaTeX compiles. A letter that it lacks becomes its code."""
    letters = []
    for letter in unicodedata.normalize("NFC", " ".join(text.split())):
        parts = unicodedata.normalize("NFD", letter)
        base, accent = parts[0], LATEX_ACCENTS.get(parts[1:])
        if letter in LATEX_SIGNS:
            letters.append(LATEX_SIGNS[letter])
        elif letter.isascii() and letter.isprintable():
            letters.append(letter)
        elif base.isascii() and base.isalpha() and accent:
            letters.append(f"\\{accent}{{{base}}}")
        else:
            letters.append(f"{{\\tiny U+{ord(letter):04X}}}")
    return "".join(letters)
