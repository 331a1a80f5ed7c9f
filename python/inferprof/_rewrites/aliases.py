"""Which objects an expression may stand for, by all that a function assigns, stores and passes on.

The order of statements is not looked at.
"""

from __future__ import annotations

import ast
from collections import defaultdict, deque

from inferprof._rewrites import calls
from inferprof._rewrites.calls import Returns
from inferprof._rewrites.places import ANY, GLOBALS, ITEMS, Place, Places, below, fewest, may_be, place_of
from inferprof._rewrites.scope import Comprehension, Function, Scope, names_in, path_of

_METHODS = {name for kind in (list, dict, set, deque) for name in dir(kind)}


class Aliases:
    def __init__(self, scope: Scope, last_line: int) -> None:
        self._scope = scope
        self._variables = defaultdict[str, Places](set, {name: {(name,)} for name in scope.arguments})
        self._held = defaultdict[str, dict[tuple[Place, str], Places]](dict)
        self._lists: Places = set()
        self._known: dict[ast.AST, Places] = {}
        # Marks that travel with a value: walking it may run this call or generator.
        self.iterators: dict[Place, ast.expr] = {}
        nodes = [node for node in ast.walk(scope.function) if getattr(node, "lineno", 0) <= last_line]
        nodes.sort(key=lambda node: getattr(node, "lineno", 0))
        self._grew = True
        while self._grew:
            self._grew = False
            self._known.clear()
            for node in nodes:
                self._learn(node)

    def _add(self, known: Places, more: Places) -> None:
        if not more <= known and (both := fewest(known | more)) != known:
            self._grew = True
            known.clear()
            known |= both

    def _hold(self, owners: Places, field: str, values: Places) -> None:
        for owner in owners - self.iterators.keys() if values else ():
            self._add(self._held[owner[0]].setdefault((owner, field), set()), values)

    def _stored(self, owners: Places, field: str) -> Places:
        found: Places = set()
        for owner in owners:
            for (holder, name), values in self._held[owner[0]].items():
                if (field in (name, ANY) or name == ANY) and may_be(owner, holder):
                    found |= values
        return found

    def _attribute(self, owners: Places, name: str) -> Places:
        own = {each if each[-1] == ANY else (*each, name) for each in owners - self.iterators.keys()}
        return own | self._stored(owners, name)

    def _parts(self, places: Places) -> Places:
        """What a subscript may give."""
        found = new = places - self.iterators.keys()
        while new := self._stored(new, ITEMS) - found:
            found = found | new
        return found

    def _items(self, places: Places) -> Places:
        """What walking may give."""
        return (places - self.iterators.keys() - self._lists) | self._stored(places, ITEMS)

    def _contents(self, places: Places) -> Places:
        """What `+` may pass on. It takes no view of an array, so one that was just made is left out."""
        from_outside = {each for each in places if len(each) > 1 or each[0] in self._scope.arguments}
        return from_outside | self._stored(places, ITEMS)

    def reach(self, places: Places) -> Places:
        found = new = below(places - self.iterators.keys())
        while new := below(self._stored(new, ANY) - self.iterators.keys()) - found:
            found = found | new
        return fewest(found)

    def _made(self, node: ast.expr | ast.stmt, holding: Places, is_list: bool = False) -> Places:
        made = {place_of(node)}
        self._hold(made, ITEMS, holding)
        self._lists |= made if is_list else set()
        return made

    def _mark(self, node: ast.expr) -> Places:
        mark = (f"{place_of(node)[0]} walked",)
        self.iterators[mark] = node
        return {mark}

    def variable(self, name: str) -> Places:
        is_global = name not in self._scope.locals and not calls.is_fixed(self._scope, name)
        return self._variables[name] | (self._attribute({GLOBALS}, name) if is_global else set())

    def of(self, *nodes: ast.AST | None) -> Places:
        for node in nodes:
            if node is not None and node not in self._known:
                self._known[node] = (
                    set() if calls.is_plain(self._scope, node) else fewest(self._evaluate(node))
                )
        return set[Place]().union(*(self._known[node] for node in nodes if node is not None))

    def _evaluate(self, node: ast.AST) -> Places:
        match node:
            case ast.Name(id=name):
                return self.variable(name)
            case ast.Attribute(value=owner, attr=name):
                is_method = name in _METHODS or name in self._scope.methods or name.endswith("_")
                return self._attribute(self.of(owner), name) | (self.of(owner) if is_method else set())
            case ast.Subscript(value=whole) | ast.Starred(value=whole):
                return self._parts(self.of(whole))
            case ast.IfExp(body=one, orelse=other):
                return self.of(one, other)
            case ast.BoolOp(values=values):
                return self.of(*values)
            case ast.NamedExpr(value=value) | ast.Await(value=value):
                return self.of(value)
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                return self._made(node, self.of(*items), is_list=True)
            case ast.Dict():
                return self._made(node, self.of(*node.keys, *node.values))
            case ast.DictComp():
                return self._made(node, self.of(node.key, node.value))
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                marks = self._mark(node) if isinstance(node, ast.GeneratorExp) else set()
                return self._made(node, self.of(node.elt), is_list=True) | marks
            case ast.BinOp(left=left, op=operator, right=right):
                joins = isinstance(operator, ast.Add | ast.Sub | ast.BitOr | ast.BitAnd | ast.BitXor)
                joins &= not calls.is_plain(self._scope, left) and not calls.is_plain(self._scope, right)
                keeps = joins or isinstance(operator, ast.Mult)
                return self._made(node, self._contents(self.of(left, right)) if keeps else set())
            case ast.UnaryOp() | ast.Compare():
                return self._made(node, set())
            case ast.Lambda() | ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                return self._made(node, set[Place]().union(*map(self.variable, names_in(node))))
            case ast.Call():
                return self._result(node)
        return set()

    def given_to(self, call: ast.Call) -> list[Places]:
        """Its receiver, and each argument."""
        if isinstance(call.func, ast.Attribute):
            receiver = self.of(call.func.value)
        else:
            # It may be a bound method, which knows the object that it was taken from.
            called = self.of(call.func)
            owners = {each[:-1] for each in called if len(each) > 1 and each[-1] != ANY}
            receiver = (called | owners) - {GLOBALS, (*GLOBALS, *path_of(call.func))}
        if isinstance(call.func, ast.Name):
            receiver = receiver.union(*map(self.variable, calls.globals_used(self._scope, call.func.id)))
        return [receiver, *(self.of(each) for each in [*call.args, *(word.value for word in call.keywords)])]

    def _result(self, call: ast.Call) -> Places:
        groups = self.given_to(call)
        given = set[Place]().union(*groups)
        match calls.returns(self._scope, call):
            case Returns.ARRAY:
                return self._made(call, set())
            case Returns.TOTAL:
                return self._made(call, self._contents(self._items(given)))
            case Returns.COPY:
                is_dict = path_of(call.func) == ("dict",)
                return self._made(call, self._parts(given) if is_dict else self._items(given), not is_dict)
            case Returns.ITERATOR:
                return self._made(call, self._items(given)) | self._mark(call)
            case Returns.PART:
                # `max(a, b)` gives one of them, but `max(a)` an item.
                is_item = isinstance(call.func, ast.Name) and len(groups) == 2
                return self._items(given) if is_item else self._parts(given)
            case Returns.ANYTHING:
                function = calls.own_function(self._scope, ast.unparse(call.func))
                nests = function and any(
                    isinstance(node, ast.List | ast.Tuple | ast.Dict | Comprehension)
                    for node in ast.walk(function)
                )
                return self._made(call, {place_of(call)} if nests else set()) | self.reach(given)
        if collection := calls.collection_of(self._scope, call):
            self._hold(self.of(collection), ITEMS, self._parts(set[Place]().union(*groups[1:])))
            return self._parts(given) | self._made(call, set())
        return self._unknown_result(call, [self.reach(group) for group in groups if group])

    def _unknown_result(self, call: ast.Call, groups: list[Places]) -> Places:
        """It may store anything that it is given in anything else, and return any of it."""
        path = path_of(call.func)
        is_library = bool(path) and calls.is_fixed(self._scope, path[0])
        is_global = bool(path) and path[0] not in self._scope.locals and not is_library
        # Two calls of one function may return one object.
        result = below({(f"<{'.'.join(path)}()>",) if is_global else place_of(call)}).union(*groups)
        for index, group in enumerate(groups):
            self._hold(group, ANY, set[Place]().union(*groups[:index], *groups[index + 1 :]))
        if is_global:
            self._hold({GLOBALS}, "<kept>", result)
        return result | self._mark(call)

    def _bind(self, target: ast.AST, values: Places) -> None:
        match target:
            case ast.Name(id=name):
                self._add(self._variables[name], values)
                self._hold(set() if name in self._scope.locals else {GLOBALS}, name, values)
            case ast.Attribute(value=owner, attr=name):
                self._hold(self.of(owner), name, values)
            case ast.Subscript(value=owner, slice=index):
                is_slice = isinstance(index, ast.Slice)
                self._hold(
                    self.of(owner), ITEMS, self._items(values) if is_slice else values | self.of(index)
                )
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                for each in targets:
                    self._bind(each, self._parts(values))
            case ast.Starred(value=rest):
                self._bind(rest, self._made(target, values, is_list=True))

    def _bind_items(self, target: ast.expr, walked: ast.expr) -> None:
        match target, walked:
            case ast.Tuple(elts=[_, item]), ast.Call(func=ast.Name(id="enumerate"), args=[inner, *_]):
                self._bind_items(item, inner)
            case ast.Tuple(elts=items), ast.Call(func=ast.Name(id="zip"), args=inners) if _pair_up(
                items, inners
            ):
                for item, inner in zip(items, inners, strict=True):
                    self._bind_items(item, inner)
            case _:
                self._bind(target, self._items(self.of(walked)))

    def _assign(self, target: ast.expr, value: ast.expr) -> None:
        if (
            isinstance(target, ast.Tuple)
            and isinstance(value, ast.Tuple)
            and _pair_up(target.elts, value.elts)
        ):
            for pair in zip(target.elts, value.elts, strict=True):
                self._assign(*pair)
        else:
            self._bind(target, self.of(value))

    def _learn(self, node: ast.AST) -> None:
        match node:
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    self._assign(target, value)
            case ast.AnnAssign() | ast.NamedExpr() if node.value:
                self._assign(node.target, node.value)
            case ast.AugAssign(target=target, value=value):
                self._bind(target, self._made(node, self._contents(self.of(target))))
                if isinstance(node.op, ast.Add | ast.BitOr | ast.BitXor):
                    self._hold(self.of(target), ITEMS, self._contents(self.of(value)))
            case ast.For() | ast.AsyncFor() | ast.comprehension():
                self._bind_items(node.target, node.iter)
            case ast.withitem(context_expr=manager, optional_vars=target) if target:
                self._bind(target, self.reach(self.of(manager)))
            case ast.Match(subject=subject, cases=cases):
                for part in (part for case in cases for part in ast.walk(case.pattern)):
                    if name := getattr(part, "name", None) or getattr(part, "rest", None):
                        self._add(self._variables[name], self.reach(self.of(subject)))
            case ast.Call():
                self.of(node)
        if isinstance(node, Function | ast.ClassDef) and node is not self._scope.function:
            self._add(self._variables[node.name], self.of(node))


def _pair_up(targets: list[ast.expr], values: list[ast.expr]) -> bool:
    return len(targets) == len(values) and not any(
        isinstance(each, ast.Starred) for each in [*targets, *values]
    )
