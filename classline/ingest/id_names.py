"""What the name of a column says about whether it is an id."""

import re

from classline.dataset.names import words

ID_WORDS = {"id", "uuid", "guid", "uid", "pid", "mrn"}
NUMBER_WORDS = {"no", "nr", "nbr", "num", "number", "key", "ref", "#"}
ROW_NAMES = {"index", "idx", "row", "rowid", "rowname", "rownames", "rownumber", "unnamed", "#"}
PEOPLE = {"patient", "customer", "cust", "subject", "user", "client", "participant", "person"}
PEOPLE |= {"student", "employee", "member", "respondent", "speaker", "author", "household"}
RECORDS = {"invoice", "order", "account", "acct", "ticket", "serial", "record", "case"}
RECORDS |= {"policy", "loan", "transaction", "session", "device", "sample", "contract"}
RECORDS |= {"booking", "claim", "phone"}
OWNER_AND_NUMBER = re.compile(
    f"({'|'.join(PEOPLE | RECORDS)})({'|'.join(ID_WORDS | NUMBER_WORDS)})|({'|'.join(PEOPLE)})code"
)


def is_named_like_id(name: str) -> bool:
    parts = words(name)
    joined = "".join(parts)
    return (
        joined in ROW_NAMES
        or not ID_WORDS.isdisjoint(parts[:1] + parts[-1:])
        or OWNER_AND_NUMBER.fullmatch(joined) is not None
    )


def names_people(name: str) -> bool:
    return "".join(words(name)).startswith(tuple(PEOPLE))
