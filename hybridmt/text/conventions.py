"""What differs between languages in writing. A language that is not listed gets the defaults."""

from typing import NamedTuple

from hybridmt.text.languages import language_code


class Conventions(NamedTuple):
    abbreviations: frozenset[str]  # keep their full stop even before a capital or a number
    common_words: frozenset[str]  # enough to recognise the language in a few hundred sentences
    dotted_ordinals: bool  # "3." means third
    splits_clitics: bool  # John 's
    splits_elisions: bool  # l' eau
    low_quotes: bool  # „these“, where “ closes a quotation
    space_before: frozenset[str]  # punctuation that stands apart from the word before it


_EVERYWHERE = "Dr Prof Mr Mrs Ms St Jr Sr Inc Ltd Co Corp etc vs"
_ABBREVIATIONS = {
    "en": "Adm Capt Col Gen Gov Hon Lt Maj Messrs Mt Rep Rev Sen Sgt Fig Nos Vol pp approx "
    "Jan Feb Apr Aug Sep Sept Oct Nov Dec",
    "de": "Abb Abs Bd Dipl Fr Hr Ing Jh Kap Mio Mrd Nr Std Str Tel bspw bzgl bzw ca evtl ggf inkl max "
    "min sog usw vgl zzgl Jan Feb Aug Sept Okt Nov Dez",
    "cs": "Bc Ing JUDr MUDr Mgr PhDr apod atd doc mj např odst popř prof resp str sv tj tzv č",
    "es": "Dra Sra Srta Ud Uds art núm pág",
    "fi": "esim huom jne ks mm ns nro prof ym yms",
    "fr": "MM Mgr art av cf env",
    "it": "Avv Dott Ing Sig art ecc pag",
    "lt": "dr gerb mln mlrd proc prof pvz str tūkst šv Nr",
    "nl": "bijv blz dhr dr ir mevr mr nr prof",
    "pl": "godz inż np nr prof tzw ul św",
    "pt": "Dra Exmo Sra art pág",
    "ru": "гг им проф руб св стр тыс ул",
}
_COMMON_WORDS = {
    "ar": "في من على أن إلى هذا لا",
    "cs": "se že jsem není jsou který také",
    "de": "der und ist nicht ein eine einem mit ich das",
    "en": "the and with that you this are",
    "es": "el los las y una por del",
    "fi": "ei että hän ovat oli mutta minä",
    "fr": "les et est une dans pas pour",
    "it": "che di è della sono gli",
    "kk": "және мен бұл үшін бір деп",
    "lt": "ir kad yra aš į buvo",
    "nl": "het een van niet ik zijn",
    "pl": "się jest że w nie",
    "pt": "não uma é em os com",
    "ru": "и в не что я это на",
    "zh": "的 了 是 我 在",
}


def conventions(language: str) -> Conventions:
    code = language_code(language)
    spaced_percent = code in ("cs", "da", "de", "es", "fi", "lt", "nb", "no", "sk", "sv")
    return Conventions(
        abbreviations=frozenset(f"{_EVERYWHERE} {_ABBREVIATIONS.get(code, '')}".split()),
        common_words=frozenset(_COMMON_WORDS.get(code, "").split()),
        dotted_ordinals=code
        in ("cs", "da", "de", "et", "fi", "hr", "hu", "lv", "nb", "no", "sk", "sl", "tr"),
        splits_clitics=code in ("de", "en", "nl"),
        splits_elisions=code in ("ca", "fr", "it"),
        low_quotes=code in ("bg", "cs", "de", "et", "is", "lt", "ru", "sk", "sl", "uk"),
        space_before=frozenset("%:;!?" if code == "fr" else "%" if spaced_percent else ""),
    )
