"""A recursive-descent parser for conditions, with Python's precedence."""

import math
from collections.abc import Callable

from unmodeled._errors import InputError
from unmodeled._planning.goals.terms import (
    OPPOSITES,
    AllOf,
    AnyOf,
    Claim,
    Inequality,
    Name,
    Number,
    Operation,
    Quantity,
)
from unmodeled._planning.goals.tokens import Token, mistake, tokenize

MOST_NESTING = 30
MOST_OPERATIONS = 200
_FUNCTIONS = ("abs", "hypot", "min", "max")

_Term = Claim | Quantity


class Parser:
    """Parses one text. `names` collects its channels, in order of first use."""

    def __init__(self, text: str, flag: str) -> None:
        self.names: dict[str, None] = {}
        self._text = text
        self._flag = flag
        self._tokens = tokenize(text, flag)
        self._position = 0
        self._nesting = 0
        self._operations = 0

    def parse(self) -> Claim:
        first = self._next
        if first.kind == "end":
            raise InputError(f"{self._flag} is empty. Write a comparison, such as puck.x > 0.5.")
        term = self._or()
        if self._next.kind != "end":
            raise self._unexpected()
        claim = self._claim(term, first)
        if not self.names:
            raise self._mistake(first, "this names no channel. Compare one, as in puck.x > 0.5.")
        return claim

    def _or(self) -> _Term:
        return self._joined("or", self._and, AnyOf)

    def _and(self) -> _Term:
        return self._joined("and", self._not, AllOf)

    def _joined(self, word: str, rule: Callable[[], _Term], kind: type[AllOf | AnyOf]) -> _Term:
        parts = [(self._next, rule())]
        while self._take(word):
            parts.append((self._next, rule()))
        if len(parts) == 1:
            return parts[0][1]
        return kind(tuple(self._claim(term, start) for start, term in parts))

    def _not(self) -> _Term:
        if not self._take("not"):
            return self._comparison()
        start = self._next
        return self._claim(self._nested(self._not), start).negated()

    def _comparison(self) -> _Term:
        left = self._sum()
        links = []
        while relation := self._take(*OPPOSITES):
            right = self._quantity(self._sum(), relation)
            links.append(Inequality(relation.kind, self._quantity(left, relation), right))
            left = right
        if not links:
            return left
        return links[0] if len(links) == 1 else AllOf(tuple(links))

    def _sum(self) -> _Term:
        term = self._product()
        while sign := self._take("+", "-"):
            term = self._operation(sign, term, self._product())
        return term

    def _product(self) -> _Term:
        term = self._signed()
        while sign := self._take("*", "/"):
            term = self._operation(sign, term, self._signed())
        return term

    def _signed(self) -> _Term:
        if sign := self._take("+", "-"):
            return self._operation(sign, Number(0.0), self._nested(self._signed))
        base = self._atom()
        if sign := self._take("**"):
            return self._operation(sign, base, self._nested(self._signed))
        return base

    def _atom(self) -> _Term:
        if token := self._take("number"):
            return self._number(float(token.text), token)
        if token := self._take("name"):
            if self._next.kind == "(":
                return self._call(token)
            self.names[token.text] = None
            return Name(token.text)
        if bracket := self._take("("):
            term = self._nested(self._or)
            self._close(bracket)
            return term
        found = "the end" if self._next.kind == "end" else repr(self._next.text)
        raise self._mistake(
            self._next,
            f"a number or a channel is missing before {found}. Add it. If a name in backticks "
            "has vanished, put the whole expression in single quotes to keep it from the shell.",
        )

    def _call(self, name: Token) -> Quantity:
        function = name.text.lower()
        if function not in _FUNCTIONS:
            raise self._mistake(
                name,
                f"there is no function {name.text!r}. "
                f"Use {', '.join(_FUNCTIONS)}, or ** for powers and roots.",
            )
        bracket = self._next
        self._take("(")
        arguments = [self._nested(self._or)]
        while self._take(","):
            arguments.append(self._nested(self._or))
        self._close(bracket)
        if (function == "abs") != (len(arguments) == 1):
            wanted = "one value" if function == "abs" else "two or more values, between commas"
            raise self._mistake(name, f"{function} has {len(arguments)} here. Give it {wanted}.")
        return self._operation(Token(function, name.text, name.start), *arguments)

    def _operation(self, operator: Token, *terms: _Term) -> Quantity:
        """Applies an operator. Arithmetic on plain numbers is done at once."""
        self._operations += 1
        if self._operations > MOST_OPERATIONS:
            raise self._mistake(operator, f"this has over {MOST_OPERATIONS} operations. Use fewer.")
        result = Operation(operator.kind, tuple(self._quantity(term, operator) for term in terms))
        if all(isinstance(term, Number) for term in terms):
            return self._number(float(result.value({})), operator)
        return result

    def _number(self, value: float, token: Token) -> Number:
        if not math.isfinite(value):
            raise self._mistake(token, "this does not give a finite number. Correct the numbers.")
        return Number(value)

    def _quantity(self, term: _Term, operator: Token) -> Quantity:
        if isinstance(term, Quantity):
            return term
        raise self._mistake(
            operator,
            f"{operator.text!r} needs a number and has a comparison. "
            "Check the brackets, and join comparisons with and, or.",
        )

    def _claim(self, term: _Term, start: Token) -> Claim:
        if isinstance(term, Claim):
            return term
        raise self._mistake(
            start,
            "this is a number, not a comparison. Say what it must be, as in puck.speed < 0.01.",
        )

    def _nested(self, rule: Callable[[], _Term]) -> _Term:
        self._nesting += 1
        if self._nesting > MOST_NESTING:
            raise self._mistake(self._next, f"this nests over {MOST_NESTING} deep. Simplify it.")
        term = rule()
        self._nesting -= 1
        return term

    def _close(self, bracket: Token) -> None:
        if self._next.kind == "end":
            raise self._mistake(bracket, "this bracket is never closed. Add a ')'.")
        if not self._take(")"):
            raise self._unexpected()

    def _unexpected(self) -> InputError:
        """What follows a complete term is neither an operator nor its end."""
        before, token = self._tokens[self._position - 1], self._next
        if token.kind == ")":
            remedy = "Remove it, or add the '(' that it closes."
        elif token.kind == ",":
            remedy = "Join conditions with and, and write decimals with a point."
        elif before.kind == "name" and token.kind in ("name", "number"):
            remedy = f"A name with spaces needs backticks, as in `{before.text} {token.text}`."
        elif before.kind == "number" and token.kind == "name":
            remedy = "Multiply with *, and leave units out: a number is in its channel's unit."
        else:
            remedy = "Put an operator before it."
        return self._mistake(token, f"{token.text!r} is unexpected. {remedy}")

    @property
    def _next(self) -> Token:
        return self._tokens[self._position]

    def _take(self, *kinds: str) -> Token | None:
        token = self._next
        if token.kind not in kinds:
            return None
        self._position += 1
        return token

    def _mistake(self, token: Token, message: str) -> InputError:
        return mistake(self._flag, self._text, token.start, message)
