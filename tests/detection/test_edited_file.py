"""What a user has set in the dataset's file outlasts new data, whatever `why` says."""

import pytest

from classline.config.dataset_file import Champion
from classline.detection.addition import added, appended, replaced
from classline.workspace.dataset_files import write_champion
from tests.samples import customers

TABLE = customers(100)
VISITS = TABLE.assign(customer_id=TABLE["customer_id"].str[:-1])
NOTES = ["is empty", "has one value", "names the groups", "is an id, and names no groups"]
# The keys of `source` that each version did not have.
NEWER_KEYS = {1: ["choose_group", "files", "key", "merge_categories"], 2: ["choose_group"], 3: []}


def types(shop, *names):
    return [shop.source.columns[name].type for name in names]


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("why", NOTES)
def test_a_corrected_type_outlasts_a_replace(shop, why, version):
    shop.add(added, TABLE)
    shop.edit(version, visits={"type": "category", "why": why})
    shop.add(replaced, TABLE)
    assert types(shop, "visits") == ["category"]


@pytest.mark.parametrize("why", NOTES)
def test_an_ignored_column_stays_ignored(shop, why):
    shop.add(added, TABLE)
    shop.edit(plan={"type": "ignored", "why": why})
    shop.add(replaced, TABLE)
    assert types(shop, "plan") == ["ignored"]


def test_a_constant_column_gets_a_type_when_values_arrive(shop):
    shop.add(added, TABLE.assign(visits="", plan="basic"))
    assert types(shop, "visits", "plan") == ["constant", "constant"]
    shop.edit(plan={"type": "constant", "why": "only one so far"})
    shop.add(replaced, TABLE)
    assert types(shop, "visits", "plan") == ["number", "category"]


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("kind", ["id", "category"])
def test_a_group_that_was_deleted_from_the_file_does_not_come_back(shop, version, kind):
    shop.add(added, VISITS)
    column = {"type": kind, "why": "names the groups"}
    shop.edit(version, without=["group", *NEWER_KEYS[version]], customer_id=column)
    for _ in range(2):
        shop.add(replaced, VISITS)
        assert shop.source.group is None
        assert types(shop, "customer_id") == [kind]


def test_a_group_that_was_made_an_input_stays_both(shop):
    shop.add(added, VISITS)
    shop.edit(customer_id={"type": "category", "why": "names the groups"})
    shop.add(replaced, VISITS)
    assert shop.source.group == "customer_id"
    assert types(shop, "customer_id") == ["category"]


def test_a_group_is_declined_until_one_is_named(shop):
    shop.add(added, VISITS, no_group=True)
    shop.add(appended, VISITS)
    shop.add(replaced, VISITS)
    assert shop.source.group is None
    shop.add(replaced, VISITS, group="Plan")
    assert (shop.source.group, *types(shop, "plan")) == ("plan", "id")
    shop.add(replaced, VISITS, group="customer_id")
    assert (shop.source.group, *types(shop, "plan")) == ("customer_id", "category")


def test_an_id_that_begins_to_repeat_becomes_the_group(shop):
    shop.add(added, TABLE)
    shop.add(replaced, VISITS)
    assert shop.source.group == "customer_id"


REWRITES = {
    "replace": lambda shop, table: shop.add(replaced, table),
    "append": lambda shop, table: shop.add(appended, table),
    "promote": lambda shop, table: write_champion("shop", Champion(model="sgd", snapshot="0.dir")),
}


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("rewrite", REWRITES.values(), ids=REWRITES)
def test_an_older_file_keeps_its_meaning_once_it_is_rewritten(shop, version, rewrite):
    table = VISITS.assign(visits="", plan="basic")
    shop.add(added, table)
    rows = shop.dataset
    shop.edit(
        version,
        without=["group", *NEWER_KEYS[version]],
        visits={"type": "ignored", "why": "is empty"},
        plan={"type": "ignored", "why": "has one value"},
        customer_id={"type": "id", "why": "is an id, and names no groups"},
    )
    rewrite(shop, table)
    assert shop.dataset.inputs.equals(rows.inputs)
    assert shop.dataset.index["identity"].equals(rows.index["identity"])

    shop.add(replaced, VISITS)
    assert types(shop, "visits", "plan") == ["number", "category"]
    assert shop.source.group is None
