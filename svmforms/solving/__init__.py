"""From a formulation and its data to a certified ``Solution``, one way for every statement.

A ``job`` states and reads the primal. ``search`` then takes attempts until one is certified: from
``box_route``, from ``cone_route``, or through a general solver on one of the ``sides``. Each gives
an ``answer`` of one kind, which the statement itself must bear out, and from which ``results``
builds the ``Solution``. ``check`` judges a candidate of the user's in the same terms.
"""
