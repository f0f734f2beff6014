"""Tokens and cost. A cost is the agent's own figure, else an estimate, else unknown, never zero."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from tm.model.errors import TmError
from tm.model.event import Usage
from tm.sessions import usage
from tm.store import state, token_usage
from tm.store.store import Store


@dataclass(frozen=True)
class Tokens:
    """None where the agent's transcript gave none."""

    input: int | None = None
    output: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None


@dataclass(frozen=True)
class ModelCost:
    model: str
    tokens: Tokens
    cost_usd: float | None
    estimated: bool


@dataclass(frozen=True)
class Costs:
    tokens: Tokens
    models: list[ModelCost]
    by_message: list[tuple[float, float]]
    """Time and cost, where every model's is known. They add up to the total."""

    @property
    def total(self) -> float | None:
        known = [model.cost_usd for model in self.models if model.cost_usd is not None]
        return round(sum(known), 6) if known and len(known) == len(self.models) else None

    @property
    def estimated(self) -> bool:
        return any(model.estimated for model in self.models)


def of_session(store: Store, session: int) -> Costs:
    usage.refresh(store)
    messages, own = token_usage.of_session(store, session), token_usage.own_costs(store, session)
    models, by_message = [], []
    estimates = {} if own else _estimates(store, messages)
    # The agent's figures may name a model otherwise than its messages do, and models that sent none.
    for name in dict.fromkeys([*(message.model for message in messages), *own]):
        sent = [message for message in messages if message.model == name]
        if own:
            cost = own.get(name)
            if cost is not None:
                models.append(ModelCost(name, _sum(sent), cost, estimated=False))
            continue
        prices = [estimates[message] for message in sent]
        known = [price for price in prices if price is not None]
        cost = sum(known) if len(known) == len(prices) and any(known) else None
        models.append(ModelCost(name, _sum(sent), cost, estimated=cost is not None))
        by_message += [(message.time, price) for message, price in zip(sent, known, strict=False)]
    if own and (whole := sum(map(_weight, messages))):
        by_message = [(message.time, sum(own.values()) * _weight(message) / whole) for message in messages]
    complete = all(model.cost_usd is not None for model in models)
    return Costs(_sum(messages), models, sorted(by_message) if complete else [])


def _sum(messages: list[Usage]) -> Tokens:
    return Tokens(*map(sum, zip(*(message[3:] for message in messages), strict=True)))


def _weight(message: Usage) -> float:
    """Weigh a message by the usual proportions of the four prices, to share out a total cost."""
    return message.input + 5 * message.output + 0.1 * message.cache_read + 1.25 * message.cache_write


def _estimates(store: Store, messages: list[Usage]) -> dict[Usage, float | None]:
    """Price messages. That is slow, so the last prices are kept for as long as the price list is the same."""
    if not messages:
        return {}
    from importlib.metadata import version

    price_list, kept = version("genai-prices"), state.PRICES.get(store)
    keys = {message: " ".join(map(str, (price_list, *message[1:]))) for message in messages}
    prices = {key: kept[key] if key in kept else _estimate(message) for message, key in keys.items()}
    if prices != kept:
        with suppress(TmError), store.db.transaction():
            state.PRICES.put(store, prices)
    return {message: prices[key] for message, key in keys.items()}


def _estimate(message: Usage) -> float | None:
    """Price one message from the list that genai-prices ships. Nothing is fetched."""
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=message.input + message.cache_read + message.cache_write,
        output_tokens=message.output,
        cache_read_tokens=message.cache_read,
        cache_write_tokens=message.cache_write,
    )
    moment = datetime.fromtimestamp(message.time, UTC) if message.time else None
    try:
        return float(
            genai_prices.calc_price(counts, message.model, genai_request_timestamp=moment).total_price
        )
    except (LookupError, ValueError):
        return None
