"""The /debate commands that wait on a pull request, for a system where a comment may start no run.

Each gets an answer before it is carried out. That answer is how every later run knows to leave it alone.
"""

from functools import cache

from git_debate.action.job import Order
from git_debate.forges import commands
from git_debate.forges.base import Forge, ForgeError, Pull
from git_debate.forges.markers import marker, marker_of


def waiting_orders(forge: Forge, pull: Pull) -> list[Order]:
    notes = list(forge.notes(pull))
    asking = [note for note in notes if note.author and commands.is_command(note.body)]
    if not asking:
        return []
    login = forge.login()
    answered = {marker_of(note.body) for note in notes if note.author == login}
    may_write = cache(forge.may_write)
    orders = []
    for note in asking:
        order = Order(note.id, note.at, note.body, waited=True)
        if marker(order.answer_key) in answered:
            continue
        try:
            if not may_write(note.author):
                continue
        except ForgeError as error:
            if error.status != 403:
                raise
            order.refuse(error)
        if note.edited:  # perhaps by somebody else
            order.refusal = "The comment was edited. Write the command in a new one."
        orders.append(order)
    return orders
