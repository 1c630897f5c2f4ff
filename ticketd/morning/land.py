"""`land`: checks a plan's commit, and moves the base to it. It never pushes."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from msgspec import Struct
from msgspec.structs import replace

from ticketd.errors import GitFailure, Refused
from ticketd.landing import stack
from ticketd.morning import branches, confirming, recipes
from ticketd.morning import plan as plans
from ticketd.morning.branches import Removal
from ticketd.morning.plan import LandingPlan
from ticketd.ops import roles
from ticketd.protocol import views
from ticketd.protocol.model import Order
from ticketd.protocol.moves import reports
from ticketd.protocol.runs import landing
from ticketd.store import lock
from ticketd.store.checkout import Checkout
from ticketd.store.git import checkouts, hooks, merges, refs, working
from ticketd.store.git.branches import offer_ref
from ticketd.store.git.commits import TRAILER, Commits
from ticketd.store.git.hooks import Hooks
from ticketd.store.git.locked import LockedGit, Overtaken
from ticketd.store.home.home import Home
from ticketd.store.orders import locate
from ticketd.store.writing.commit import write_lock
from ticketd.supervisor.queue import Queue, Snapshot
from ticketd.workspace import check
from ticketd.workspace.check import Recipe

_ATTEMPTS = 5

Progress = Callable[[str], None]


class Landed(Struct, frozen=True):
    plan: LandingPlan
    commit: str | None  # None if there was nothing to land.
    checked: bool
    removal: Removal

    def to_json(self) -> views.Json:
        return self.plan.to_json() | {
            "commit": self.commit,
            "removed": list(self.removal.tips),
            "warnings": [*self.plan.warnings, *self.removal.warnings],
        }


def land(
    home: Home,
    plan: LandingPlan,
    progress: Progress = lambda _: None,
    interrupt: threading.Event | None = None,
) -> Landed:
    """Lands exactly the commits of the plan, or none, even if the base moves meanwhile.

    Raises `Interrupted` if `interrupt` is set during the check.
    """
    roles.require_user(home, "land")
    queue = Queue(home)
    _make_way_for_fits(queue.scan(home, plan.base), plan)
    plans.require_the_named(plan)
    commit, checked, flaky = None, False, []
    if plan.orders:
        recipe = recipes.for_landing(home, plan, interrupt or threading.Event())
        commit, checked = _land(home, queue, plan, recipe, progress), bool(recipe.check)
        for each in recipes.for_each(plan.orders, recipe):
            flaky += check.flakiness(home, commit, each)
    if plan.request.branch:
        return Landed(plan, commit, checked, Removal(warnings=flaky))
    removal = branches.remove_landed(home, queue.scan(home))
    warnings = [*flaky, *removal.warnings, *branches.refresh_next(home, queue)]
    if commit and (checkout := _checkout_of(home, plan.base)) and plan.request.hooks:
        hooks.after_merge(checkout.root)
    return Landed(plan, commit, checked, Removal(removal.tips, warnings))


def _make_way_for_fits(snapshot: Snapshot, plan: LandingPlan) -> None:
    """If some clash without those that stay, `work` is to fit them without those."""
    if plan.stack.clashes:
        staying = [each for each in plan.left if each not in plan.stack.clashes]
        stack.hold_back(snapshot.ledger, snapshot.orders_among(staying))


def _land(
    home: Home, queue: Queue, plan: LandingPlan, recipe: Recipe, progress: Progress
) -> str:
    for _ in range(_ATTEMPTS):
        checkout = _checkout_of(home, plan.base)
        if checkout and not plan.request.branch:
            _require_room(checkout, plan)
        if recipe.check:
            progress("Checking them together.")
            _require_pass(home, plan, recipe)
        with _hooks(home, plan, checkout) as users:
            if users:
                name = "pre-commit" if plan.request.squash else "pre-merge-commit"
                users.inspect(name, plan.stack.commit)
            plan = _confirmed(home, plan)
            # Orders may live on the base. Under this lock they do not move it.
            with write_lock(home) as held:
                tested, plan = plan, _as_of_now(home, queue.scan(home), plan)
                if _has_same_code(home, tested, plan):
                    commit = _write_commits(home, plan, users)
                    if _move(home, plan, commit, held):
                        return commit
        progress(f"{plan.base} has moved.")
    raise Overtaken(f"{plan.base} keeps moving, so nothing has landed.")


def _confirmed(home: Home, plan: LandingPlan) -> LandingPlan:
    """As late as can be, so that a landing that fails has decided nothing.

    An assumption that is made from now on has not been shown, and stops the landing.
    """
    confirming.confirm(home, plan.to_confirm)
    return replace(plan, request=replace(plan.request, confirm=False), to_confirm=())


def _checkout_of(home: Home, branch: str) -> Checkout | None:
    return checkouts.by_branch(home).get(refs.of_branch(branch))


def _hooks(
    home: Home, plan: LandingPlan, checkout: Checkout | None
) -> AbstractContextManager[Hooks | None]:
    if not plan.request.hooks:
        return nullcontext()
    root = checkout.root if checkout else None
    return hooks.of_base(home.main_root, plan.stack.onto, root)


def _require_room(checkout: Checkout, plan: LandingPlan) -> None:
    """Before the check, which may take long. Git looks again when it moves the base."""
    if operation := checkouts.operation(checkout):
        message = f"A {operation} is under way in {checkout.root}."
        raise GitFailure("git-busy", message, "End it, and land again.")
    if files := working.in_the_way(checkout.root, plan.stack.onto, plan.stack.commit):
        raise Refused(
            "conflict",
            f"Landing would overwrite what you have not committed in {checkout.root}:"
            f" {stack.listed(files)}.",
            "Nothing has changed. Commit, stash or move that, and land again.",
        )


def _require_pass(home: Home, plan: LandingPlan, recipe: Recipe) -> None:
    each_check = recipes.for_each(plan.orders, recipe)
    verdicts = (check.run(home, plan.stack.commit, each) for each in each_check)
    if failure := next((each.failure for each in verdicts if each.failure), None):
        cause = f"On {plan.base} with {stack.listed(plan.stack.ids)}, {failure.cause}."
        cure = "`ticketd work` finds the order at fault, and fits it."
        if not recipe.setup:
            cure = f"{recipes.NO_SETUP} Otherwise {cure}"
        raise Refused(
            "check-failed",
            f"{cause}\n{failure.output.reveal()}".strip(),
            f"Nothing has landed. {cure}",
        )


def _as_of_now(home: Home, snapshot: Snapshot, plan: LandingPlan) -> LandingPlan:
    """The same results, on today's base. An order may have been reopened meanwhile."""
    now = plans.make(home, plan.request, snapshot, only=plan.stack.ids)
    merged = {layer.order.id: layer.merged for layer in now.stack.layers}
    for layer in plan.stack.layers:
        if merged.get(layer.order.id) != layer.merged:
            why = now.left.get(layer.order.id, "it has changed")
            message = f"{layer.order.id} can no longer land as it was shown: {why}."
            raise Refused("not-ready", message, "Nothing has landed. Look again.")
    return replace(plan, stack=now.stack)


def _has_same_code(home: Home, one: LandingPlan, other: LandingPlan) -> bool:
    fingerprint = Commits(home, home.main.folder).fingerprint
    return fingerprint(one.stack.commit) == fingerprint(other.stack.commit)


def _write_commits(home: Home, plan: LandingPlan, users: Hooks | None) -> str:
    """The stack's trees, in the user's name. A fit becomes its merge's resolution."""
    squash, sign = plan.request.squash, home.settings_now().signs
    commit = plan.stack.onto
    for layer in plan.stack.layers:
        order = layer.order
        trailer = TRAILER, f"{order.id} {layer.tip}"
        text = landing.message(order, _report(home, order), trailer, squash)
        message = text.encode(errors="replace")
        if users:
            message = users.reword(message, "message" if squash else "merge")
        parents = [commit] if squash else [commit, layer.tip]
        commit = merges.commit(home.main_root, layer.tree, parents, message, sign)
    return commit


def _report(home: Home, order: Order) -> str:
    if order.report:
        return order.report.text
    return reports.text_of(order, locate(home, order.id).data())


def _move(home: Home, plan: LandingPlan, commit: str, held: lock.Lock) -> bool:
    """False if the base has moved once more."""
    ref, onto = refs.of_branch(plan.target), plan.stack.onto
    git = LockedGit(home.main_root, held.inheritable)
    if plan.request.branch:
        offers = (offer_ref(name, tip, commit) for name, tip in plan.stack.named)
        refs.update(home.main_root, dict.fromkeys(offers, commit))
        git.move_ref(ref, None, commit, "ticketd: land")
        return True
    checkout = _checkout_of(home, plan.base)
    try:
        if checkout is None:
            git.move_ref(ref, onto, commit, "ticketd: land")
        elif refs.commit_of(home.main_root, ref) == onto:
            _require_room(checkout, plan)
            replace(git, root=checkout.root).land(commit)
    except GitFailure:
        if refs.commit_of(home.main_root, ref) == onto:
            raise
    return refs.contains(home.main_root, ref, commit)
