"""Turns statements into closures that run them for the lanes of a mask."""

from __future__ import annotations

from collections.abc import Sequence
from operator import itemgetter

from metalwgsl.backends.interpreter.batch import LaneBatch
from metalwgsl.backends.interpreter.expressions import Evaluate, Execute, ExpressionCompiler
from metalwgsl.backends.interpreter.loops import LoopRunner
from metalwgsl.backends.interpreter.masks import Mask
from metalwgsl.backends.interpreter.references import Cell
from metalwgsl.backends.interpreter.taint import apply_to_any, each_with_marks
from metalwgsl.wgsl.semantics.intrinsics import ATOMICS, LENGTHS
from metalwgsl.wgsl.semantics.values import Lanes, Value, stack, zero
from metalwgsl.wgsl.syntax import tree


class StatementCompiler(ExpressionCompiler):
    def function(self, function: tree.Function) -> None:
        """Compile a function, after those that it calls."""
        before = len(self.intrinsics)
        self.bodies[function] = self.statement(function.body)
        self.intrinsics_of[function] = set(self.intrinsics[before:])

    def statement(self, statement: tree.Statement | None) -> Execute:
        match statement:
            case tree.Let():
                return self._let(statement)
            case tree.Var():
                return self._variable(statement)
            case tree.Assign(target=None):
                return _discarding(self.operand(statement.value))
            case tree.Assign() | tree.Increment():
                return self._store(statement)
            case tree.CallStatement():
                return _discarding(self.operand(statement.call))
            case tree.Compound():
                return _sequence(list(map(self.statement, statement.statements)))
            case tree.If():
                return self._if(statement)
            case tree.Switch():
                return self._switch(statement)
            case tree.For():
                return _sequence([self.statement(statement.initializer), self._loop(statement)])
            case tree.While() | tree.Loop():
                return self._loop(statement)
            case tree.Return():
                return _stop if statement.value is None else _return(self.operand(statement.value))
            case tree.Break():
                return _break
            case tree.Continue():
                return _continue
            case tree.Discard():
                message = "`discard` works only in a fragment shader. Use `return`."
                raise self.semantics.source.error(statement.start, message)
        return _skip

    def _let(self, declaration: tree.Let) -> Execute:
        value = self.operand(declaration.initializer)

        def execute(batch: LaneBatch, mask: Mask) -> Mask:
            batch.mask = mask
            batch.slots[declaration] = value(batch)
            return mask

        return execute

    def _variable(self, declaration: tree.Var) -> Execute:
        name, initializer = declaration.name, declaration.initializer
        blank = zero(self.semantics.declared_type(declaration))
        value: Evaluate = (lambda batch: blank) if initializer is None else self.operand(initializer)

        def execute(batch: LaneBatch, mask: Mask) -> Mask:
            batch.mask = mask
            batch.slots[declaration] = Cell(name, value(batch), mask)
            return mask

        return execute

    def _store(self, statement: tree.Assign | tree.Increment) -> Execute:
        store = self.semantics.stores[statement]
        place, value, combine = self.compile(store.place), self.compile(store.value), store.combine
        writing = self.site(statement, "writes", store.place.type, store.place)

        def assign(batch: LaneBatch, mask: Mask) -> Mask:
            batch.mask = mask
            place(batch).store(batch, writing, value(batch))
            return mask

        if combine is None and not store.components:
            return assign
        reading = self.site(statement, "reads", store.place.type, store.place)

        def combined(old: Value, new: Value) -> Value:
            return new if combine is None else apply_to_any("", combine, [old, new])

        def update(batch: LaneBatch, mask: Mask) -> Mask:
            batch.mask = mask
            reference = place(batch)
            reference.store(batch, writing, combined(reference.load(batch, reading), value(batch)))
            return mask

        def assign_components(batch: LaneBatch, mask: Mask) -> Mask:
            batch.mask, positions = mask, list(store.components)

            def replaced(old: Lanes, new: Lanes) -> Lanes:
                given = dict(zip(positions, new, strict=True))
                return stack(*(given.get(at, kept) for at, kept in enumerate(old)))

            reference = place(batch)
            old = each_with_marks(itemgetter(positions), reference.load(batch, reading)) if combine else None
            new = combined(old, value(batch))
            reference.store(batch, writing, each_with_marks(replaced, reference.load(batch, reading), new))
            return mask

        return assign_components if store.components else update

    def _if(self, statement: tree.If) -> Execute:
        clauses = [(self.condition(each.condition), self.statement(each.body)) for each in statement.clauses]
        otherwise = self.statement(statement.otherwise)

        def execute(batch: LaneBatch, mask: Mask) -> Mask | None:
            done, remaining = None, mask
            for condition, body in clauses:
                batch.mask = remaining
                taken, rest = remaining.split(condition(batch))
                if taken is not None:
                    done = mask.join(done, body(batch, taken))
                if rest is None:
                    return done
                remaining = rest
            return mask.join(done, otherwise(batch, remaining))

        return execute

    def _switch(self, statement: tree.Switch) -> Execute:
        selector = self.condition(statement.selector)
        cases = [
            (list(map(self.operand, case.selectors)), self.statement(case.body))
            for case in statement.cases
            if not case.is_default
        ]
        default = next(self.statement(case.body) for case in statement.cases if case.is_default)

        def execute(batch: LaneBatch, mask: Mask) -> Mask | None:
            batch.mask = mask
            value = selector(batch)
            outer_broken, batch.broken = batch.broken, None
            done = None
            remaining: Mask | None = mask
            for labels, body in cases:
                taken = None
                for label in labels:
                    if remaining is not None:
                        matching, remaining = remaining.split(value == label(batch))
                        taken = mask.join(taken, matching)
                if taken is not None:
                    done = mask.join(done, body(batch, taken))
            if remaining is not None:
                done = mask.join(done, default(batch, remaining))
            done, batch.broken = mask.join(done, batch.broken), outer_broken
            return done

        return execute

    def _loop(self, loop: tree.Loop | tree.For | tree.While) -> Execute:
        before, body, condition = len(self.intrinsics), self.statement(loop.body), None
        if isinstance(loop, tree.Loop):
            continuing = self._continuing(loop)
        else:
            condition = None if loop.condition is None else self.condition(loop.condition)
            continuing = self.statement(loop.update if isinstance(loop, tree.For) else None)
        calls = set(self.intrinsics[before:]).difference(LENGTHS)
        collective, atomic = bool(calls.difference(ATOMICS)), not calls.isdisjoint(ATOMICS)
        return LoopRunner(loop.start, condition, body, continuing, collective, atomic).execute

    def _continuing(self, loop: tree.Loop) -> Execute:
        block = self.statement(loop.continuing)
        if loop.break_if is None:
            return block
        condition = self.condition(loop.break_if)

        def break_if(batch: LaneBatch, mask: Mask) -> Mask | None:
            batch.mask = mask
            leaving, staying = mask.split(condition(batch))
            batch.broken = batch.everyone.join(batch.broken, leaving)
            return staying

        return _sequence([block, break_if])


def _skip(batch: LaneBatch, mask: Mask) -> Mask:
    return mask


def _stop(batch: LaneBatch, mask: Mask) -> None:
    return None


def _break(batch: LaneBatch, mask: Mask) -> None:
    batch.broken = batch.everyone.join(batch.broken, mask)


def _continue(batch: LaneBatch, mask: Mask) -> None:
    batch.continued = batch.everyone.join(batch.continued, mask)


def _return(value: Evaluate) -> Execute:
    def execute(batch: LaneBatch, mask: Mask) -> None:
        batch.mask = mask
        batch.give(mask, value(batch))

    return execute


def _discarding(evaluate: Evaluate) -> Execute:
    def execute(batch: LaneBatch, mask: Mask) -> Mask:
        batch.mask = mask
        evaluate(batch)
        return mask

    return execute


def _sequence(statements: Sequence[Execute]) -> Execute:
    if len(statements) == 1:
        return statements[0]

    def execute(batch: LaneBatch, mask: Mask) -> Mask | None:
        for statement in statements:
            going_on = statement(batch, mask)
            if going_on is None:
                return None
            mask = going_on
        return mask

    return execute
