"""Checks of whom the bindings name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from dashboard.ownership.audit import commands
from dashboard.ownership.audit.chain import ADMIN_BINDING
from dashboard.ownership.audit.dossier import Dossier
from dashboard.ownership.audit.problem import Problem, giving, listed
from dashboard.ownership.marks import is_kubeflow
from dashboard.ownership.resources import POLICIES
from dashboard.ownership.subjects import Subject, subjects_of
from tenants.models import Binding
from tenants.redis import digest

Holdings = dict[Subject, list[Binding]]

MOST_SPLIT = 100
OWNER_CAUTION = f" The controller restores {ADMIN_BINDING}, so change the Profile’s owner too."


def external_member(dossier: Dossier) -> Iterator[Problem]:
    config, namespace = dossier.config, dossier.namespace
    restricted = config.restricted(namespace.labels) if namespace else []
    for subject, bindings in _holdings([*dossier.bindings, *dossier.cluster_bindings]).items():
        if not config.is_external(*subject):
            continue
        where = " in a restricted namespace" * bool(restricted) if dossier.name else " cluster-wide"
        yield Problem(
            "high" if where else "medium",
            f"{subject} holds {listed(binding.role_name for binding in bindings)}{where}.",
            [
                *(giving(binding, subject) for binding in bindings),
                f"Member domains: {', '.join(config.member_domains)}",
                *(f"Restricted label: {label}" for label in restricted),
            ],
            f"This takes their access away.{_caution(bindings)} If they belong here, exempt them.",
            commands.together(_revoke(dossier, binding, subject) for binding in bindings),
            bindings,
            subject=subject.name,
        )


def _revoke(dossier: Dossier, binding: Binding, subject: Subject) -> str:
    command = commands.remove_subjects(binding, [subject])
    contributor = binding.namespace and binding.annotations.get("user") == subject.name
    if not contributor or binding.name == ADMIN_BINDING or POLICIES in dossier.absent:
        return command
    # Kubeflow gives each contributor a policy of the same name, which opens notebooks to them.
    policy = commands.kubectl("delete", POLICIES, dossier.name, binding.name, "--ignore-not-found")
    return commands.together([command, policy])


def case_twin(dossier: Dossier) -> Iterator[Problem]:
    for usual, odd, holdings in _twins(dossier.bindings):
        yield _twin_problem(usual, odd, holdings[usual], holdings[odd])


def distant_case_twin(dossier: Dossier) -> Iterator[Problem]:
    for usual, odd, holdings in _twins([*dossier.bindings, *dossier.cluster_bindings]):
        # Twins within one namespace are reported there.
        shared = {binding.namespace for binding in holdings[usual]} - {""}
        if apart := [binding for binding in holdings[odd] if binding.namespace not in shared]:
            yield _twin_problem(usual, odd, holdings[usual], apart)


def _twins(bindings: Iterable[Binding]) -> Iterator[tuple[Subject, Subject, Holdings]]:
    """The likelier spelling is the one in lower case, or else the one bound first."""
    holdings, spellings = _holdings(bindings), defaultdict(list)
    for subject in holdings:
        spellings[subject.kind, subject.name.lower()].append(subject)
    for (_, lower), twins in spellings.items():
        twins.sort(key=lambda t: (t.name != lower, min(b.created for b in holdings[t]), t.name))
        for odd in twins[1:]:
            yield twins[0], odd, holdings


def _twin_problem(
    usual: Subject, odd: Subject, with_usual: list[Binding], with_odd: list[Binding]
) -> Problem:
    return Problem(
        "medium",
        f"Only letter case tells {odd} from {usual}.",
        [*(giving(one, odd) for one in with_odd), *(giving(one, usual) for one in with_usual[:3])],
        f"This gives {usual} what {odd} holds. First ask for the spelling that their My access "
        f"page shows.{_caution(with_odd)}",
        commands.together(_respell(binding, odd, usual) for binding in with_odd),
        with_odd,
        subject=odd.name,
        key=odd.kind,
    )


def _respell(binding: Binding, odd: Subject, usual: Subject) -> str:
    paths = [f"/subjects/{i}/name" for i, one in enumerate(subjects_of(binding)) if one == odd]
    if binding.annotations.get("user") == odd.name:
        paths.append("/metadata/annotations/user")
    steps = [step for path in paths for step in commands.replacing(path, odd.name, usual.name)]
    return commands.patch(binding, "json", steps)


def hidden_access(dossier: Dossier) -> Iterator[Problem]:
    if dossier.namespace and is_kubeflow(dossier.namespace):
        yield from _unlisted(dossier.bindings)


def hidden_access_unmarked(dossier: Dossier) -> Iterator[Problem]:
    """Only the Profile shows that this namespace is Kubeflow's."""
    if dossier.profile and dossier.namespace and not is_kubeflow(dossier.namespace):
        yield from _unlisted(dossier.bindings)


def _unlisted(bindings: Iterable[Binding]) -> Iterator[Problem]:
    """Kubeflow lists a binding by its `user` and `role` annotations, and RBAC ignores both."""
    for binding in bindings:
        subjects = subjects_of(binding)
        if not (people := list(dict.fromkeys(one for one in subjects if one.is_person))):
            continue
        user, role = binding.annotations.get("user"), binding.annotations.get("role")
        if user is None or role is None:
            fault = "omits"
        elif len(subjects) > 1:
            fault = "cannot show"
        elif user != people[0].name or role not in (_level(binding), binding.role_name):
            fault = "misnames"
        else:
            continue
        if len(subjects) == 1:
            advice = "This annotates the binding so that the list shows it."
            command = commands.annotate(binding, user=people[0].name, role=_level(binding))
        else:
            advice = "The list takes one subject to a binding, so this gives each person their own."
            command = _split(binding, people[:MOST_SPLIT])
        yield Problem(
            "medium",
            f"The contributor list {fault} {listed(people)}, bound to {binding.role_name}.",
            [
                giving(binding, listed(subjects)),
                f"Annotation user: {'missing' if user is None else user}",
                f"Annotation role: {'missing' if role is None else role}",
            ],
            f"{advice} If the access is not wanted, delete the binding instead.",
            command,
            [binding],
            subject=binding.name,
        )


def _split(binding: Binding, people: list[Subject]) -> str:
    manifests = [
        commands.binding_manifest(
            binding.namespace,
            f"{binding.name[:200]}-{digest(person.name)[:6]}",
            (binding.role_kind, binding.role_name),
            {"kind": "User", "name": person.name},
            {"user": person.name, "role": _level(binding)},
        )
        for person in people
    ]
    unmark = commands.annotate(binding, user=None, role=None) * ("user" in binding.annotations)
    removal = commands.remove_subjects(binding, people)
    return commands.together([commands.create(*manifests), unmark, removal])


def _level(binding: Binding) -> str:
    return binding.role_name.removeprefix("kubeflow-")


def _holdings(bindings: Iterable[Binding]) -> Holdings:
    holdings = defaultdict(list)
    for binding in bindings:
        for subject in dict.fromkeys(subjects_of(binding)):
            if subject.kind in ("User", "Group"):
                holdings[subject].append(binding)
    return holdings


def _caution(bindings: Iterable[Binding]) -> str:
    return OWNER_CAUTION * any(binding.name == ADMIN_BINDING for binding in bindings)
