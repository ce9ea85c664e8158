"""Words that say little about what a text is about."""

from functools import cache

from evalstore.text.normalize import fold

# Function words only. "us" and "may" are left out: in folded news they are also US and May.
_ENGLISH = """
    a an the this that these those each every either neither some any no all both few many much
    more most other another such own same several
    i me my mine myself we our ours ourselves you your yours yourself yourselves he him his himself
    she her hers herself it its itself they them their theirs themselves
    anybody anyone anything everybody everyone everything nobody none nothing somebody someone
    something who whom whose which what whoever whatever when whenever where wherever why how
    am is are was were be been being have has had having do does did doing
    can cannot could might must shall should will would
    about above across after against along among around as at before behind below beside between
    beyond by despite down during for from in inside into near of off on onto out outside over per
    since through throughout to toward towards under until up upon via with within without
    and but or nor so yet if unless because although though while whereas whether than
    again almost already also even ever here however just not now once only quite rather still
    then there therefore thus too very
    d ll m re s ve
"""
# Some of the commonest words that the lists of stopwords-iso lack.
_LACKING = {"uk": "і й в у на не що а за це по о"}


@cache
def stop_words(language: str) -> frozenset[str]:
    """The folded stop words of a language; none if there is no list for it."""
    if language == "en":
        return frozenset(_ENGLISH.split())
    import stopwordsiso

    words = [*stopwordsiso.stopwords(language), *_LACKING.get(language, "").split()]
    if language == "ro":  # The list has cedillas where Romanian is now written with commas.
        words += [word.replace("ş", "ș").replace("ţ", "ț") for word in words]
    return frozenset(map(fold, words))
