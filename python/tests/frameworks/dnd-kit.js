import { DndContext, PointerSensor, useSensor, useSensors } from "@dnd-kit/core";
import { arrayMove, SortableContext, useSortable } from "@dnd-kit/sortable";
import { createElement as h, useState } from "react";
import { createRoot } from "react-dom/client";
import { show } from "./show.js";

function Item({ id }) {
  const { attributes, listeners, setNodeRef, transform, transition } = useSortable({ id });
  const style = { padding: 16, transition, transform: transform && `translateY(${transform.y}px)` };
  return h("div", { ref: setNodeRef, style, ...attributes, ...listeners }, id);
}

function List({ first, activationConstraint }) {
  const [items, setItems] = useState(first);
  const sensors = useSensors(useSensor(PointerSensor, { activationConstraint }));
  const onDragEnd = ({ active, over }) => {
    const sorted = over ? arrayMove(items, items.indexOf(active.id), items.indexOf(over.id)) : items;
    setItems(sorted);
    show(sorted);
  };
  const rows = items.map((id) => h(Item, { key: id, id }));
  return h(DndContext, { sensors, onDragEnd }, h(SortableContext, { items }, rows));
}

createRoot(document.getElementById("root")).render([
  h(List, { key: 1, first: ["Plan", "Build", "Ship"], activationConstraint: { distance: 8 } }),
  h(List, { key: 2, first: ["Wash", "Dry", "Fold"], activationConstraint: { delay: 250, tolerance: 5 } }),
]);
