import pytest

from tests.support.waiting import until


@pytest.mark.usefixtures("shared_daemon")
def test_a_popup_fetches_the_long_body_of_a_later_question(home, person, ask):
    ask("First?", body="the first\n" * 1000)
    person.see("the first")
    second = ask("Second?", body="the second\n" * 1000 + "rm -rf data")
    person.see("1 of 2")
    person.keys("C-n")
    person.see("the second")
    person.arm()
    person.keys("y")
    person.see("rm -rf data")
    assert home.outcome(second) is None
    person.arm()
    person.keys("y")
    assert until(lambda: home.outcome(second))["value"] == "yes"
