"""Read a file's outline from its syntax tree or, without a grammar, from its words."""

import re
from typing import TYPE_CHECKING, NamedTuple

from tm.changes.grammars import MAX_BYTES, SCRIPTS, language_of, parse
from tm.changes.outline import CallSite, Definition, Import, Mention, Outline, Role, Scope, Signature
from tm.changes.tokens import WORD, bare, is_code

if TYPE_CHECKING:
    from tree_sitter import Node


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# The grammars mostly agree on what their nodes are called, so one set of tables serves them all.
_NAMES = _set(
    "identifier type_identifier shorthand_property_identifier shorthand_property_identifier_pattern "
    "package_identifier"
)
_FUNCTIONS = _set(
    "function_definition lambda function_declaration generator_function_declaration function_expression "
    "generator_function arrow_function method_definition function_signature method_signature "
    "abstract_method_signature method_declaration func_literal method_elem function_item "
    "function_signature_item closure_expression constructor_declaration lambda_expression function_type"
)
_CLASSES = _set(
    "class_definition class_declaration abstract_class_declaration class interface_declaration "
    "enum_declaration type_alias_declaration record_declaration type_spec struct_item enum_item trait_item "
    "type_item impl_item"
)
_BINDING_FIELDS = {
    **dict.fromkeys(_set("assignment for_statement for_in_clause for_in_statement"), "left"),
    **dict.fromkeys(_set("short_var_declaration range_clause type_alias_statement"), "left"),
    **dict.fromkeys(_set("named_expression variable_declarator var_spec const_spec const_item"), "name"),
    **dict.fromkeys(_set("static_item mod_item macro_definition enhanced_for_statement"), "name"),
    **dict.fromkeys(_set("default_parameter typed_default_parameter parameter_declaration"), "name"),
    **dict.fromkeys(_set("formal_parameter catch_formal_parameter internal_module"), "name"),
    **dict.fromkeys(_set("variadic_parameter_declaration index_signature mapped_type_clause"), "name"),
    **dict.fromkeys(_set("required_parameter optional_parameter parameter let_declaration"), "pattern"),
    **dict.fromkeys(_set("let_condition for_expression match_arm"), "pattern"),
    **dict.fromkeys(_set("assignment_pattern object_assignment_pattern"), "left"),
    **dict.fromkeys(_set("as_pattern except_clause"), "alias"),
    **dict.fromkeys(_set("catch_clause arrow_function"), "parameter"),
    "pair_pattern": "value",
    "type_parameter": "name",
}
_PARAMETER_LISTS = _set(
    "parameters lambda_parameters formal_parameters closure_parameters inferred_parameters"
)
_ALWAYS_BINDING = _PARAMETER_LISTS | _set("case_pattern infer_type")
_PATTERNS = _set(
    "pattern_list tuple_pattern list_pattern list_splat_pattern dictionary_splat_pattern as_pattern_target "
    "tuple list parenthesized_expression list_splat typed_parameter object_pattern array_pattern "
    "rest_pattern expression_list dotted_name splat_pattern dict_pattern union_pattern keyword_pattern "
    "class_pattern as_pattern match_pattern tuple_struct_pattern mut_pattern type generic_type type_parameter"
)
_DOTTED = {
    "attribute": ("object", "attribute"),
    "member_expression": ("object", "property"),
    "selector_expression": ("operand", "field"),
    "qualified_type": ("package", "name"),
    "field_expression": ("value", "field"),
    "scoped_identifier": ("path", "name"),
    "scoped_type_identifier": ("path", "name"),
    "nested_type_identifier": ("module", "name"),
    "field_access": ("object", "field"),
    "method_invocation": ("object", "name"),
}
_CALLS = {
    "call": "function",
    "call_expression": "function",
    "new_expression": "constructor",
    "object_creation_expression": "type",
    "method_invocation": "name",
}
_FIELDS = _set("public_field_definition field_definition property_signature field_declaration enum_variant")
_SHAPES = {
    **dict.fromkeys(_set("dictionary dictionary_comprehension object"), "mapping"),
    **dict.fromkeys(_set("list list_comprehension array"), "list"),
    **dict.fromkeys(_set("tuple expression_list tuple_expression"), "tuple"),
    **dict.fromkeys(_set("string template_string"), "text"),
}
_SPREADS = ("splat", "spread", "rest_", "variadic")
_CONSTRUCTORS = ("__init__", "constructor")
_MANY = 20
_OPEN_PYTHON = re.compile(
    rb"\b(?:globals|locals|vars)\(\)|\bexec\b|^def __getattr__|sys\.modules\[|builtins__|global_enum", re.M
)
_OPEN_SCRIPT = re.compile(rb"\bexports\b|\bexport\s*=|\beval\(|\bdeclare\s+(?:global|module)")
_LAYOUT = re.compile(rb"""[\s,'"]+""")
_DECLARED = re.compile(
    rb"\b(?:def|defp|function|fun|func|fn|sub|class|module|struct|enum|interface|define)\s+(?:self\.)?(\w+)"
    rb"|^(?:export\s+)?(\w+)\s*(?:=(?!=)|\(\)\s*\{)"
    rb"|^(?:[\w:<>*]+ +)+\*?(\w+)\([^;]*$"
)


def outline_of(path: str, data: bytes) -> Outline:
    language = language_of(path)
    if len(data) > MAX_BYTES or b"\0" in data or not is_code(path):
        return Outline("")
    outline = _TreeReader(language, data).read() if language else _from_words(data)
    outline.bound = {(each.scope, each.name) for each in outline.definitions}
    return outline


def _from_words(data: bytes) -> Outline:
    outline = Outline("")
    starts: list[tuple[str, int]] = []
    lines = data.split(b"\n")
    for number, line in enumerate(lines):
        code = bare([line])
        declared = _DECLARED.search(code[:300])
        for word in WORD.finditer(code):
            mention = Mention(word[0].decode(errors="replace").lstrip("$"), (), number)
            if declared and word.start() == declared.start(declared.lastindex or 0):
                starts.append((mention.name, number))
                continue
            outline.uses.append(mention)
            if code[word.end() : word.end() + 1] == b"(":
                arguments = _LAYOUT.sub(b"", code[word.end() : word.end() + 200])
                outline.calls.append(CallSite(mention, range(number, number + 1), arguments, None, (), ""))
    ends = [number for _, number in starts[1:]] + [len(lines)]
    for (name, start), end in zip(starts, ends, strict=False):
        outline.definitions.append(Definition(name, (), Role.FUNCTION, start, range(start, end)))
    return outline


class _Place(NamedTuple):
    scope: Scope = ()
    is_binding: bool = False
    is_guarded: bool = False


def _line(node: "Node") -> int:
    return node.start_point[0]


def _lines(node: "Node") -> range:
    return range(node.start_point[0], node.end_point[0] + 1)


class _TreeReader:
    """Walks a syntax tree once. Blocks are not scopes here, so a name may seem bound where it is not."""

    def __init__(self, language: str, data: bytes) -> None:
        self._data = data
        self._is_python = language == "python"
        self._is_script = language in SCRIPTS
        self._outline = Outline(language)
        self._pending: list[tuple[Node, _Place]] = []

    def read(self) -> Outline:
        root = parse(self._outline.language, self._data)
        self._outline.is_sound = not root.has_error
        self._outline.is_open = bool((_OPEN_PYTHON if self._is_python else _OPEN_SCRIPT).search(self._data))
        self._pending.append((root, _Place()))
        while self._pending:
            self._visit(*self._pending.pop())
        return self._outline

    def _text(self, node: "Node | None") -> str:
        return self._data[node.start_byte : node.end_byte].decode(errors="replace") if node else ""

    def _field(self, node: "Node", name: str) -> str:
        return self._text(node.child_by_field_name(name))

    def _visit(self, node: "Node", place: _Place) -> None:
        kind = node.type
        if kind in _NAMES:
            if place.is_binding:
                self._define(node, place.scope, Role.VARIABLE, self._statement(node))
            else:
                self._outline.uses.append(self._mention(node, place))
            return
        if kind in _CALLS:
            self._call(node, place)
        if kind in _DOTTED:
            self._dotted(node, place)
        elif kind in _FUNCTIONS or kind in _CLASSES:
            self._block(node, place)
        elif kind in ("import_statement", "import_from_statement", "future_import_statement"):
            (self._python_import if self._is_python else self._script_import)(node, place)
        elif kind in ("import_spec", "import_declaration", "use_declaration") and kind != self._import_list:
            self._other_import(node)
        elif kind == "global_statement":
            for name in node.named_children:
                self._define(name, (), Role.VARIABLE, node)
        elif kind == "keyword_argument":
            self._pending += [(child, place) for child in node.named_children[1:]]
        elif kind != "export_statement" or self._export(node, place):
            self._descend(node, place)

    @property
    def _import_list(self) -> str:
        return "import_declaration" if self._outline.language == "go" else ""

    def _descend(self, node: "Node", place: _Place) -> None:
        kind = node.type
        if kind == "return_statement":
            self._returned(node, place.scope)
        elif kind in _FIELDS and (name := node.child_by_field_name("name")):
            self._outline.members.append(self._mention(name, place))
        elif self._guards(node):
            place = place._replace(is_guarded=True)
        binds = kind in _ALWAYS_BINDING or (place.is_binding and kind in _PATTERNS)
        if binds != place.is_binding:
            place = place._replace(is_binding=binds)
        bound = node.children_by_field_name(_BINDING_FIELDS[kind]) if kind in _BINDING_FIELDS else []
        annotation = node.child_by_field_name("type") if kind == "typed_parameter" else None
        for child in node.named_children:
            if child in bound:
                self._pending.append((child, place._replace(is_binding=True)))
            elif self._is_python and (child == annotation or kind.endswith("default_parameter")):
                # Python works out defaults and annotations outside the function.
                self._pending.append((child, _Place(place.scope[:-1], False, place.is_guarded)))
            else:
                self._pending.append((child, place))

    def _guards(self, node: "Node") -> bool:
        if node.type == "if_statement":
            condition = self._field(node, "condition")
            return any(word in condition for word in ("TYPE_CHECKING", "version", "PY", "platform", "typeof"))
        if node.type == "try_statement":
            clauses = (self._text(child).partition(":")[0] for child in node.named_children[1:])
            caught = r"^(catch|except\s*$)|NameError|ImportError|NotFoundError|AttributeError|\bException"
            return any(re.search(caught, clause) for clause in clauses)
        return False

    def _statement(self, name: "Node") -> "Node":
        parent = name.parent
        return parent if parent and parent.type in ("assignment", "variable_declarator") else name

    def _mention(self, name: "Node", place: _Place, receiver: str | None = None) -> Mention:
        return Mention(self._text(name), place.scope, _line(name), receiver, place.is_guarded)

    def _define(self, name: "Node", scope: Scope, role: Role, whole: "Node") -> None:
        text, line = self._text(name), _line(name)
        if scope in self._outline.classes or whole.type.startswith("method_"):
            self._outline.members.append(Mention(text, scope, line))
        if not (self._is_script and whole.type.startswith("method_")) or scope in self._outline.classes:
            self._outline.definitions.append(Definition(text, scope, role, line, _lines(whole)))

    def _member(self, node: "Node", place: _Place) -> Mention | None:
        receiver, name = map(node.child_by_field_name, _DOTTED[node.type])
        if not name or not receiver:
            return self._mention(name, place) if name else None
        return self._mention(name, place, "" if receiver.named_child_count else self._text(receiver))

    def _dotted(self, node: "Node", place: _Place) -> None:
        if member := self._member(node, place):
            parent = node.parent
            is_set = parent and parent.type.startswith("assignment") and parent.named_children[0] == node
            (self._outline.members if is_set else self._outline.uses).append(member)
        name = node.child_by_field_name(_DOTTED[node.type][1])
        inner = place._replace(is_binding=False)
        self._pending += [(child, inner) for child in node.named_children if child != name]

    def _block(self, node: "Node", place: _Place) -> None:
        """Read a function or a class."""
        name, whole, parent = node.child_by_field_name("name"), node, node.parent
        if parent and not name and parent.type in ("variable_declarator", "public_field_definition"):
            name, whole = parent.child_by_field_name("name"), parent
        elif parent and parent.type == "decorated_definition":
            whole = parent
        start = self._data[max(node.start_byte - min(node.start_point[1], 60), 0) : node.start_byte + 8]
        scope = (*place.scope, self._text(name) or "<" + start.decode(errors="replace").strip())
        if name:
            self._define(name, place.scope, Role.CLASS if node.type in _CLASSES else Role.FUNCTION, whole)
        if node.type in _CLASSES:
            self._outline.classes.add(scope)
        elif name and (parameters := node.child_by_field_name("parameters")):
            self._signature(parameters, scope)
            declared = self._field(node, "return_type") or self._field(node, "result")
            if declared and not self._is_python:
                self._outline.returns.setdefault(scope, set()).add(declared)
        outer = place._replace(is_binding=False)
        inner = outer._replace(scope=scope)
        for index, child in enumerate(node.children):
            field = node.field_name_for_child(index)
            if field == "type_parameters" and self._is_python:
                self._pending.append((child, outer._replace(is_binding=True)))
            elif field in ("parameter", "parameters"):
                self._pending.append((child, inner._replace(is_binding=True)))
            elif child.is_named and child != name:
                self._pending.append((child, outer if self._is_python and field != "body" else inner))

    def _signature(self, parameters: "Node", scope: Scope) -> None:
        names, least, most = [], 0, 0
        for parameter in parameters.named_children:
            text = self._text(parameter)
            word = re.search(r"\w+", text)
            if not word or "comment" in parameter.type or word[0] in ("self", "cls", "this"):
                continue
            if parameter.type == "self_parameter":
                continue
            names.append(word[0])
            count = max(len(parameter.children_by_field_name("name")), 1)
            if text.startswith(("*", "...")) or any(part in parameter.type for part in _SPREADS):
                most += _MANY
                continue
            most += count
            is_optional = any(part in parameter.type for part in ("default", "optional", "assignment"))
            if not is_optional and not parameter.child_by_field_name("value"):
                least += count
        name = scope[-2] if scope[-1] in _CONSTRUCTORS and len(scope) > 1 else scope[-1]
        sizes = range(least, most + 1)
        self._outline.signatures.append(Signature(name, scope, _lines(parameters), tuple(names), sizes))

    def _returned(self, node: "Node", scope: Scope) -> None:
        for value in node.named_children[:1]:
            shape = _SHAPES.get(value.type, "")
            if shape == "tuple":
                shape += str(value.named_child_count)
            elif shape == "mapping":
                shape += " ".join(sorted(self._field(pair, "key").strip("'\"") for pair in value.children))
            if shape:
                self._outline.returns.setdefault(scope, set()).add(shape)

    def _call(self, node: "Node", place: _Place) -> None:
        function = node if node.type in _DOTTED else node.child_by_field_name(_CALLS[node.type])
        arguments = node.child_by_field_name("arguments")
        if not function or not arguments:
            return
        if function.type in _DOTTED:
            callee = self._member(function, place)
        else:
            callee = None if function.named_child_count else self._mention(function, place)
        if not callee:
            return
        given = [child for child in arguments.named_children if "comment" not in child.type]
        if self._is_script and callee.name in ("require", "import") and given and given[0].type == "string":
            module = self._text(given[0])[1:-1]
            self._outline.imports.append(Import(module, "", "", _line(node), place.is_guarded))
        is_spread = any(part in child.type for child in given for part in _SPREADS)
        size = 1 if arguments.type == "generator_expression" else len(given)
        keywords = tuple(self._field(child, "name") for child in given if child.type == "keyword_argument")
        holder = node.parent.parent if node.parent and node.parent.type.startswith("await") else node.parent
        is_kept = holder and holder.type in ("assignment", "variable_declarator")
        result = self._text(holder.named_children[0]) if holder and is_kept else ""
        end = min(arguments.end_byte, arguments.start_byte + 500)
        text = _LAYOUT.sub(b"", self._data[arguments.start_byte : end])
        lines = range(callee.line, _lines(node).stop)
        self._outline.calls.append(
            CallSite(callee, lines, text, None if is_spread else size, keywords, result)
        )

    def _import(self, module: str, name: str, alias: str, at: "Node", whole: "Node", place: _Place) -> None:
        self._outline.imports.append(Import(module, name, alias, _line(at), place.is_guarded))
        if alias:
            self._outline.definitions.append(
                Definition(alias, place.scope, Role.IMPORT, _line(at), _lines(whole))
            )

    def _python_import(self, node: "Node", place: _Place) -> None:
        module = self._field(node, "module_name")
        if any(child.type == "wildcard_import" for child in node.children):
            self._outline.is_open = True
            self._import(module, "*", "", node, node, place)
        for child in node.children_by_field_name("name"):
            name, alias = self._field(child, "name") or self._text(child), self._field(child, "alias")
            if module:
                self._import(module, name, alias or name, child, node, place)
            elif alias or "." not in name:
                self._import(name, "", alias or name, child, node, place)
            else:
                top = name.partition(".")[0]
                self._import(name, "", "", child, node, place)
                self._import(top, "", top, child, node, place)

    def _script_import(self, node: "Node", place: _Place) -> None:
        module = self._field(node, "source")[1:-1]
        self._import(module, "", "", node.child_by_field_name("source") or node, node, place)
        pending = list(node.named_children)
        while pending:
            child = pending.pop()
            if child.type == "import_specifier":
                name = self._field(child, "name")
                self._import(module, name, self._field(child, "alias") or name, child, node, place)
            elif child.type == "identifier":
                name = "default" if child.parent and child.parent.type == "import_clause" else ""
                self._import(module, name, self._text(child), child, node, place)
            else:
                pending += child.named_children

    def _other_import(self, node: "Node") -> None:
        """Read an import of Go, Rust or Java. It defines the last word of each path, and uses it too."""
        text = self._field(node, "name") if node.type == "import_spec" else ""
        text = text or self._text(node)
        for found in re.finditer(r'(\w+)(?:/v\d+)?\s*(?:[,;}"]|$)', text):
            line = _line(node) + text.count("\n", 0, found.start())
            self._outline.definitions.append(Definition(found[1], (), Role.IMPORT, line, _lines(node)))
            self._outline.uses.append(Mention(found[1], (), line, ""))

    def _export(self, node: "Node", place: _Place) -> bool:
        """Note what a statement exports, and say whether its parts remain to be read."""
        exports, module = self._outline.exports, self._field(node, "source")[1:-1]
        kinds = {child.type: child for child in node.children}
        if "default" in kinds:
            exports.append(Mention("default", (), _line(kinds["default"])))
        elif declaration := node.child_by_field_name("declaration"):
            parts = [declaration] if self._field(declaration, "name") else declaration.named_children
            for name in filter(None, (part.child_by_field_name("name") for part in parts)):
                exports.append(self._mention(name, place))
                self._outline.is_open |= name.type not in _NAMES
            self._outline.is_open |= declaration.type in ("ambient_declaration", "import_alias")
        elif clause := kinds.get("export_clause"):
            for each in clause.named_children:
                if own := each.child_by_field_name("name"):
                    exports.append(self._mention(each.child_by_field_name("alias") or own, place))
                    if module:
                        self._import(module, self._text(own), "", each, node, place)
                    else:
                        self._outline.uses.append(self._mention(own, place))
            return False
        elif module:
            self._outline.is_open = True
            self._import(module, "*", "", node, node, place)
        return True
