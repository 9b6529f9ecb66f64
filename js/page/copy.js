// Puts a button after each value that a visitor would otherwise select by hand.

import { element } from "./elements.js";

export function addCopyButtons() {
  for (const value of document.querySelectorAll("[data-copy]")) {
    const button = element("button", "copy", "Copy");
    button.setAttribute("aria-label", `Copy ${value.getAttribute("data-copy")}`);
    button.addEventListener("click", async () => {
      try {
        await navigator.clipboard.writeText(value.textContent ?? "");
        button.textContent = "Copied";
      } catch {
        getSelection()?.selectAllChildren(value);
        button.textContent = "Selected";
      }
    });
    button.addEventListener("blur", () => {
      button.textContent = "Copy";
    });
    value.after(button);
  }
}
