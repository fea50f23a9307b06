from canovix_assets.entities.profile import profile


def decide(cli, *arguments):
    return cli("entities", *arguments, "--reason", "Checked")


def test_a_merge_outlasts_loads_and_a_rebuild_and_its_undoing_leaves_no_trace(register, cli):
    register.load("firms", "a;Alfa;#1;;;0722123456", "b;Alpha Grup;;CJ;alfa.ro;0722123456;a@alfa.ro", "c;Gama")
    survivor, duplicate = register.id_of("a"), register.id_of("b")
    assert decide(cli, "merge", duplicate, register.cui(1)).code == 0
    register.load("later", "d;;;;alfa.ro")
    assert cli("rebuild").code == 0
    entity = register.profile("d")
    assert register.groups() == {"a b d", "c"}
    assert (entity["entity_id"], entity["name"], entity["county"]) == (survivor, "Alfa", "CJ")
    assert [contact["value"] for contact in entity["contacts"]] == ["+40722123456", "a@alfa.ro"]
    assert profile(register.project.home, duplicate)["merged_into"] == survivor
    assert [found["entity_id"] for found in cli("entities", "search", "alpha", "--json").json] == [survivor]
    assert "already one" in decide(cli, "merge", survivor, duplicate).err

    [made] = cli("entities", "decisions", "--json").json
    assert cli("entities", "undo", made["decision"]).code == 0
    assert register.groups() == {"a", "b d", "c"}
    assert (register.profile("a")["county"], len(register.profile("a")["contacts"])) == (None, 1)


def test_a_chain_of_merges_points_at_its_last_survivor(register, cli):
    register.load("firms", "a;Alfa;#1", "b;Beta;#2", "c;Gama;#3")
    first, second, third = map(register.id_of, "abc")
    decide(cli, "merge", first, second)
    decide(cli, "merge", second, third)
    assert register.project.query("SELECT merged_into FROM meta.entities ORDER BY name") == [
        (third,),
        (third,),
        (None,),
    ]


def test_a_value_set_by_hand_has_no_source_row_and_no_source_replaces_it(register, cli):
    register.load("firms", "a;Alfa;;CJ", "b;Beta;#2")
    alfa = register.id_of("a")
    for assignment in ("name=Alfa Nova", "county=", f"cui=RO{register.cui(1)}", "phone=0722 123 456"):
        assert decide(cli, "set", alfa, assignment).code == 0
    register.load("later", "c;Altul;#1;IS;alfa.ro")
    entity = register.profile("c")
    assert [entity[name] for name in ("entity_id", "name", "county", "domain")] == [alfa, "Alfa Nova", None, "alfa.ro"]
    by_hand = [row for row in entity["provenance"] if row["match_method"] == "manual"]
    assert [(row["value"], row["is_held"], row["raw_value"], row["row"], row["reason"]) for row in by_hand] == [
        (value, True, None, None, "Checked") for value in ("Alfa Nova", register.cui(1), None, "+40722123456")
    ]
    assert cli("entities", "search", "nova", "--json").json[0]["entity_id"] == alfa

    assert "entities merge" in decide(cli, "set", alfa, f"cui={register.cui(2)}").err
    assert {decide(cli, "set", alfa, wrong).code for wrong in ("cui=123", "county=Narnia", "email=", "size=1")} == {2}
