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
    may_write = cache(forge.may_write)
    orders = []
    for note in asking:
        order = Order(note.id, note.body, waited=True)
        answerers = {each.author for each in notes if marker_of(each.body) == marker(order.answer_key)}
        if login in answerers:
            continue
        try:
            if not may_write(note.author) or any(map(may_write, filter(None, answerers))):
                continue
        except ForgeError as error:
            if error.status != 403:
                raise
            order.refuse(error)
        # The account of a replaced token cannot be told from a stranger, who is not to silence a command unnoticed.
        if answerers:
            order.refusal = "Another account has answered it already. If it is still wanted, write it in a new comment."
        elif forge.was_edited(note):  # perhaps by somebody else
            order.refusal = "The comment was edited. Write the command in a new one."
        orders.append(order)
    return orders
