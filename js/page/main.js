// The page's script: takes a document that is dropped, picked or pasted, and shows the verdict on it.

import { checkDocument } from "./check.js";
import { addCopyButtons } from "./copy.js";
import { byId, element } from "./elements.js";
import { failureView, reportView } from "./report-view.js";

const MAX_FILE_BYTES = 128 << 20;

const pastedField = /** @type {HTMLTextAreaElement} */ (byId("document"));
const fileField = /** @type {HTMLInputElement} */ (byId("file"));
const pinField = /** @type {HTMLInputElement} */ (byId("pin"));
const policyField = /** @type {HTMLTextAreaElement} */ (byId("policy"));
const reportArea = byId("report");
const pastePrompt = pastedField.placeholder;

/** @type {File | null} It stands for the text until something is typed. */
let chosenFile = null;
/** Counts changes to the form, so that no answer is shown beside what it is not about. */
let formVersion = 0;

function clearReport() {
  formVersion += 1;
  reportArea.replaceChildren();
}

/** @param {File | null} file */
function chooseFile(file) {
  chosenFile = file;
  pastedField.placeholder = file?.name ?? pastePrompt;
  if (file) {
    pastedField.value = "";
    void runCheck();
  }
}

async function documentToCheck() {
  if (!chosenFile) {
    if (!pastedField.value.trim()) {
      throw new Error("There is no document. Drop, pick or paste one first.");
    }
    return pastedField.value;
  }
  if (chosenFile.size > MAX_FILE_BYTES) {
    throw new Error("The file is over 128 MiB. Check it with signerctl.");
  }
  return new Uint8Array(await chosenFile.arrayBuffer());
}

async function runCheck() {
  clearReport();
  const version = formVersion;
  reportArea.append(element("p", "detail", "Checking…"));
  const name = chosenFile?.name ?? "The pasted text";
  const pin = pinField.value.trim() || undefined;
  const policy = policyField.value.trim() ? policyField.value : undefined;
  let view;
  try {
    view = reportView(name, await checkDocument(await documentToCheck(), pin, policy));
  } catch (error) {
    view = failureView(error);
  }
  if (version === formVersion) {
    reportArea.replaceChildren(view);
    reportArea.focus();
  }
}

/** @param {DragEvent} event */
function dragsFiles(event) {
  return event.dataTransfer?.types.includes("Files") ?? false;
}

function listenForDrops() {
  document.addEventListener("dragover", (event) => {
    if (dragsFiles(event)) {
      event.preventDefault();
      document.body.classList.add("dragging");
    }
  });
  document.addEventListener("dragleave", () => document.body.classList.remove("dragging"));
  document.addEventListener("drop", (event) => {
    document.body.classList.remove("dragging");
    if (!dragsFiles(event)) {
      return;
    }
    event.preventDefault();
    const [file, ...others] = event.dataTransfer?.files ?? [];
    if (others.length > 0) {
      clearReport();
      reportArea.append(failureView(new Error("Drop one file at a time.")));
      return;
    }
    chooseFile(file ?? null);
  });
}

function listenToTheForm() {
  const form = byId("check-form");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    void runCheck();
  });
  form.addEventListener("input", clearReport);
  pastedField.addEventListener("input", () => chooseFile(null));
  byId("pick").addEventListener("click", () => fileField.click());
  fileField.addEventListener("change", () => {
    chooseFile(fileField.files?.[0] ?? null);
    // Or picking the same file again, once it is edited, would do nothing.
    fileField.value = "";
  });
  form.hidden = false;
  byId("no-script").remove();
}

listenForDrops();
listenToTheForm();
addCopyButtons();
