from shipping import shipping_cost

assert shipping_cost(10) == 5
assert shipping_cost(60) == 0, "an order of exactly 60 ships free"
