import "@hotwired/turbo";
import { Application, Controller } from "@hotwired/stimulus";
import "htmx.org";

const form = BROKEN ? {} : { owner: { name: "Ann" } };

class Owner extends Controller {
  show() {
    this.element.textContent = form.owner.name;
  }
}

Application.start().register("owner", Owner);
