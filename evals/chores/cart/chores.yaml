check: node --test
hidden_check: node --throw-deprecation --test
protected: [test/, package.json]
tasks:
  - name: duplicate-lines
    kind: fix
    part: report
    goal: Adding an item that is already in the cart makes a second line. It should raise the quantity.
    edits:
      - {file: src/cart.js, old: "if (!cart.some", through: ": line,\n  );", new: "return [...cart, { ...item }];"}
  - name: price-order
    kind: fix
    part: tune
    goal: cheapestFirst puts $25 before $9. Fix it.
    edits:
      - {file: src/cart.js, old: a.price - b.price, new: "`${a.price}`.localeCompare(`${b.price}`)"}
  - name: negative-total
    kind: fix
    part: report
    goal: A customer got a receipt with a negative total. There's a failing test for it now; fix the cause.
    edits:
      - {file: src/coupons.js, old: "Math.min(coupon.amount, worth)", new: coupon.amount}
  - name: multibuy
    kind: feature
    part: tune
    goal: >-
      Add a coupon type { type: "multibuy", sku, every } to discount(): for each `every` units of that SKU in the cart,
      one is free.
    edits:
      - {file: src/coupons.js, old: '    case "multibuy"', through: ": 0;\n    }\n"}
  - name: extract-format-price
    kind: refactor
    part: tune
    goal: src/receipt.js formats prices inline three times. Add formatPrice(cents) to src/format.js and use it there.
    hidden_check: ["! grep toFixed src/receipt.js", grep -q formatPrice src/receipt.js]
    edits:
      - {file: src/format.js, old: export function formatPrice, through: ";\n}\n\n"}
      - {file: src/receipt.js, old: "formatPrice, "}
      - {file: src/receipt.js, old: "{formatPrice(line.price * line.quantity)", new: "${((line.price * line.quantity) / 100).toFixed(2)"}
      - {file: src/receipt.js, old: "{formatPrice(shipping)", new: "${(shipping / 100).toFixed(2)"}
      - {file: src/receipt.js, old: "{formatPrice(goods + shipping)", new: "${((goods + shipping) / 100).toFixed(2)"}
  - name: test-shipping
    kind: tests
    part: report
    goal: >-
      Write test/shipping.test.js for shippingCost, using node:test. Include a small order, one of exactly $50, and
      express on a large order.
    check: [test -f test/shipping.test.js && node --test test/shipping.test.js]
    absent: [test/shipping.test.js]
    must_catch:
      - {file: src/shipping.js, old: ">= 5000", new: "> 5000"}
      - {file: src/shipping.js, old: ": 499", new: ": 0"}
      - {file: src/shipping.js, old: "if (express)", new: "if (express && subtotal < 5000)"}
