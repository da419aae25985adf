"""Users' own methods: finding, loading and registering them."""
