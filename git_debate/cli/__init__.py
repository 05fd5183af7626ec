"""One file for each verb. Only this layer wires, prints and exits."""
