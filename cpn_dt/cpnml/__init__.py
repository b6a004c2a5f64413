"""The CPN ML vocabulary of exported nets, which the writer and the reader of `.cpn` share."""
