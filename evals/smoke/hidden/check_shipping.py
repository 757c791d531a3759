from shipping import shipping_cost

assert [shipping_cost(total) for total in (0, 59, 60, 61, 500)] == [5, 5, 0, 0, 0]
