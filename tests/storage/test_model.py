"""Any series of changes leaves the store as it leaves a plain model, and leaves no byte of what has gone."""

from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from stored import KIND, add_visit, enrol, is_left, noise, stored_bytes

from livefaces import Conflict, Gallery, NotFound
from livefaces.storage.corrections import store_naming, store_unnaming
from livefaces.storage.gallery import Capture
from livefaces.storage.history import History

NAMES = ["Ada Lovelace", "Grace Hopper", "Emmy Noether", "Lise Meitner"]
names, picks = st.sampled_from(NAMES), st.integers(0, 100)


@dataclass(eq=False)
class Person:
    name: str
    from_visit: str | None = None
    captures: dict = field(default_factory=dict)
    """By number: the seed of the picture, and the visit that it came from."""
    last_number: int = 0

    def add(self, seed, origin=None):
        self.last_number += 1
        self.captures[self.last_number] = seed, origin


@dataclass
class Visit:
    person: Person | None
    named_by: str | None
    named_with: str | None = None
    refused: Person | None = None


class Store(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home = Path(mkdtemp(dir="."))
        self.gallery, self.history = Gallery(self.home), History(self.home)
        self.people, self.visits, self.seeds, self.numbers = [], {}, set(), count()

    def called(self, name):
        return next((person for person in self.people if person.name == name), None)

    def or_new(self, name, from_visit=None):
        if not self.called(name):
            self.people.append(Person(name, from_visit))
        return self.called(name)

    def new_seed(self):
        self.seeds.add(seed := next(self.numbers))
        return seed

    def picked(self, pick):
        return sorted(self.visits)[pick % len(self.visits)]

    def take_back(self, id_):
        person = self.visits[id_].person
        taken = [number for number, (_, origin) in person.captures.items() if origin == id_]
        for number in taken:
            del person.captures[number]
        self.visits[id_] = Visit(None, None, refused=person)
        for visit in self.visits.values():
            if visit.named_with == id_:
                visit.person = visit.named_by = visit.named_with = None
        theirs = [visit for visit in self.visits.values() if visit.person is person]
        if (
            person.from_visit == id_
            and person.last_number == len(taken)
            and all(v.named_by == "camera" for v in theirs)
        ):
            self.people.remove(person)
            for visit in theirs:
                visit.person = visit.named_by = None

    @initialize()
    def three_strangers_come(self):
        for _ in range(3):
            self.someone_comes(None)

    @rule(name=names, is_lower_case=st.booleans())
    def someone_is_enrolled(self, name, is_lower_case):
        enrol(self.home, name.lower() if is_lower_case and self.called(name) else name, seed := self.new_seed())
        self.or_new(name).add(seed)

    @rule(name=st.none() | names)
    def someone_comes(self, name):
        self.seeds.add(id_ := add_visit(self.home, next(self.numbers), name))
        self.visits[id_] = Visit(self.called(name), "camera" if self.called(name) else None)

    @precondition(lambda self: self.visits)
    @rule(pick=picks, name=names, enrols=st.booleans(), others=st.lists(picks, max_size=3))
    def a_visit_is_named(self, pick, name, enrols, others):
        id_, seed, along = self.picked(pick), self.new_seed(), [self.picked(one) for one in others if enrols]
        capture = (Capture(name, noise(seed), b""), KIND, b"t") if enrols else None
        store_naming(self.history.database, id_, name, capture, along)
        if self.visits[id_].person not in (None, self.called(name)):
            self.take_back(id_)
        person = self.or_new(name, id_)
        self.visits[id_] = Visit(person, "hand")
        if enrols and all(origin != id_ for _, origin in person.captures.values()):
            person.add(seed, id_)
        for visit in (self.visits[other] for other in along):
            if visit.person is None and visit.refused is not person:
                visit.person, visit.named_by, visit.named_with = person, "along", id_

    @precondition(lambda self: self.visits)
    @rule(pick=picks)
    def a_visit_is_unnamed(self, pick):
        person = self.visits[id_ := self.picked(pick)].person
        assert store_unnaming(self.history.database, id_).name == (person and person.name)
        if person:
            self.take_back(id_)

    @precondition(lambda self: self.visits)
    @rule(pick=picks)
    def a_visit_is_removed(self, pick):
        id_ = self.picked(pick)
        assert self.history.remove([id_]) == 1
        del self.visits[id_]

    @rule(old=names, new=names)
    def someone_is_renamed(self, old, new):
        if not self.called(old) or self.called(new) not in (None, self.called(old)):
            with pytest.raises(Conflict if self.called(old) else NotFound):
                self.gallery.rename(old, new)
        else:
            self.gallery.rename(old, new)
            self.called(old).name = new

    @precondition(lambda self: len(self.people) > 1)
    @rule(pick=picks)
    def two_are_merged(self, pick):
        old = self.people.pop(pick % len(self.people))
        new = self.people[pick % len(self.people)]
        self.gallery.merge(old.name, new.name, force=True)
        new.captures |= {number + new.last_number: one for number, one in old.captures.items()}
        new.last_number, new.from_visit = new.last_number + old.last_number, None
        for visit in self.visits.values():
            visit.person, visit.refused = (new if one is old else one for one in (visit.person, visit.refused))

    @precondition(lambda self: self.people)
    @rule(pick=picks, number=st.none() | st.integers(1, 2))
    def a_person_or_a_capture_is_removed(self, pick, number):
        person = self.people[pick % len(self.people)]
        if number is None:
            self.gallery.remove(person.name)
            self.people.remove(person)
            self.visits = {id_: visit for id_, visit in self.visits.items() if visit.person is not person}
        elif number <= person.last_number:
            self.gallery.remove(person.name, number)
            person.captures.pop(number, None)

    @invariant()
    def the_store_is_the_model(self):
        assert {
            person.name: {
                one.number: (self.gallery.capture(one.id).png, one.origin) for one in self.gallery.captures(person.name)
            }
            for person in self.gallery.people()
        } == {
            person.name: {number: (noise(seed), origin) for number, (seed, origin) in person.captures.items()}
            for person in self.people
        }
        assert {visit.visit: visit.name and (visit.name, visit.named_by) for visit in self.history.visits()} == {
            id_: visit.person and (visit.person.name, visit.named_by) for id_, visit in self.visits.items()
        }

    @invariant()
    def nothing_is_left_of_what_has_gone(self):
        stored = stored_bytes(self.home)
        kept = {*self.visits, *(seed for person in self.people for seed, _ in person.captures.values())}
        assert {seed for seed in self.seeds if is_left(seed, stored)} == kept
        assert {name for name in NAMES if name.lower().encode() in stored.lower()} == {one.name for one in self.people}


TestStore = Store.TestCase
TestStore.settings = settings(max_examples=25, stateful_step_count=30)
