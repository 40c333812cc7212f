# The personas of a run that names none.
reader: {weight: 5, writes: 0, steps: 8}
editor: {weight: 3, writes: 1, steps: 14, likes: [new, add, create, edit, reply, comment, post]}
buyer: {weight: 2, writes: 0.5, steps: 12, likes: [cart, basket, buy, checkout, order, book, subscribe]}
