type Title = string;

function greet(title: Title): void {
  document.title = title; // greets
}

export function leave(): void {
  document.title = "Bye"; // never
}

greet("Shop");
