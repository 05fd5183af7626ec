"""A desktop's notification server, on the session bus. It writes each notification to a file, as a line of JSON.

The system's Python runs it, with python3-jeepney.
"""

import json
import sys

from jeepney import HeaderFields, MessageType, new_method_return
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection

_INTERFACE = (
    """<node><interface name="org.freedesktop.Notifications"><method name="Notify">{}</method></interface></node>"""
)
_ARGUMENTS = "".join(f'<arg direction="in" type="{kind}"/>' for kind in ("s", "u", "s", "s", "s", "as", "a{sv}", "i"))
_REPLIES = {
    "Notify": ("u", (1,)),
    "GetServerInformation": ("ssss", ("test", "test", "1", "1.2")),
    "GetCapabilities": ("as", (["body", "body-markup"],)),
    "Introspect": ("s", (_INTERFACE.format(_ARGUMENTS),)),
    "GetAll": ("a{sv}", ({},)),
}

if __name__ == "__main__":
    bus = open_dbus_connection()
    bus.send_and_get_reply(message_bus.RequestName("org.freedesktop.Notifications"))
    with open(sys.argv[1], "w") as log:
        while True:
            message = bus.receive()
            if message.header.message_type is MessageType.method_call:
                method = message.header.fields[HeaderFields.member]
                if method == "Notify":
                    print(json.dumps(message.body[3:5]), file=log, flush=True)
                bus.send(new_method_return(message, *_REPLIES[method]))
