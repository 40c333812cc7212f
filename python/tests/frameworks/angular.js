import "zone.js";
import "@angular/compiler";
import { Component, enableProdMode } from "@angular/core";
import { bootstrapApplication } from "@angular/platform-browser";

class App {
  form = BROKEN ? {} : { owner: { name: "Ann" } };
  shown = "";

  show() {
    this.shown = this.form.owner.name;
  }

  async load() {
    await fetch("/news");
    this.shown = this.form.owner.mail;
  }
}

const template = `<button (click)="show()">Owner</button><button (click)="load()">Load</button>{{ shown }}`;
enableProdMode();
bootstrapApplication(Component({ selector: "#root", template })(App));
