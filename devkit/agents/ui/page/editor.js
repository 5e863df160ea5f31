// The agent's form. A field tracks the saved value until the user edits it.

class Editor {
  constructor(form) {
    this.form = form;
    this.saved = JSON.parse(form.dataset.saved ?? "{}");
    // By field: { value, base }, where `base` is the saved value when editing began.
    this.edits = sessionStore.get(this.storageKey) ?? {};
    for (const { name, value, defaultValue } of $$("input:not([type]), textarea", form)) {
      if (value !== defaultValue) this.edits[name] = { value, base: this.saved[name] }; // typed before this script ran
    }
    this.errors = {};
  }

  start() {
    const { form } = this;
    this.render();
    form.addEventListener("input", ({ target }) => this.handleInput(target));
    form.addEventListener("click", ({ target }) => this.handleClick(target));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      runWhileBusy($("#save"), () => this.save());
    });
    document.addEventListener("keydown", (event) => {
      if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      form.requestSubmit();
    });
    document.addEventListener("update", ({ detail: page }) => {
      const { saved } = $("#editor", page).dataset;
      if (saved && !this.isSaving) this.setSaved(JSON.parse(saved));
    });
  }

  get storageKey() {
    return `edits ${this.saved.key && this.saved.scope} ${this.saved.key}`;
  }

  get actionTarget() {
    return this.saved.key ? { agent: this.saved.key, scope: this.saved.scope } : {};
  }

  getInputs = (name) => $$(`[name=${name}]`, this.form);

  readField(name) {
    const inputs = this.getInputs(name);
    if (!["radio", "checkbox", undefined].includes(inputs[0]?.type)) return inputs[0].value;
    return inputs
      .flatMap((input) => (input.checked ? [input.value] : []))
      .toSorted()
      .join("\n");
  }

  writeField(name, value) {
    for (const input of this.getInputs(name)) {
      if (["radio", "checkbox"].includes(input.type)) input.checked = value.split("\n").includes(input.value);
      else if (input.value !== value) {
        const { selectionStart, selectionEnd } = input;
        input.value = value;
        if (input === document.activeElement) input.setSelectionRange(selectionStart, selectionEnd);
      }
    }
  }

  handleInput(input) {
    if (input.id === "color-picker") this.writeField("color", input.value);
    const name = input.name || "color";
    this.edits[name] = { value: this.readField(name), base: this.edits[name]?.base ?? this.saved[name] };
    delete this.errors[this.getErrorField(name)];
    if (name === "serverOnly" || name === "mcpServers") delete this.errors.tools;
    this.render();
  }

  getErrorField(name) {
    return $(`#error-${name}`) ? name : "tools";
  }

  setSaved(saved) {
    sessionStore.set(this.storageKey, null);
    const isOtherAgent = saved.key !== this.saved.key || saved.scope !== this.saved.scope;
    this.saved = saved;
    if (isOtherAgent) this.edits = { ...sessionStore.get(this.storageKey), ...this.edits };
    if (saved.key) delete this.edits.key;
    this.render();
  }

  render() {
    this.renderFields();
    this.renderErrors();
    this.renderFooter();
  }

  renderFields() {
    for (const [name, saved] of Object.entries(this.saved)) {
      if (this.edits[name]?.value === saved && !this.isSaving) delete this.edits[name];
      const [edit, field] = [this.edits[name], $(`[data-field=${name}]`)];
      this.writeField(name, edit?.value ?? saved);
      field.classList.toggle("edited", Boolean(edit));
      this.renderConflict(field, edit && edit.base !== saved ? saved : null);
      const invalid = this.getErrorField(name) in this.errors && (this.getErrorField(name) === name || Boolean(edit));
      for (const input of this.getInputs(name)) input.setAttribute("aria-invalid", String(invalid));
      const length = $(".length", field);
      if (length) {
        const [count, maxLength] = [[...this.readField(name)].length, length.dataset.maxLength];
        setText(length, count > maxLength * 0.7 ? `${count} / ${maxLength}` : "");
      }
    }
    const color = this.readField("color")
      .trim()
      .replace(/^#(\w)(\w)(\w)$/, "#$1$1$2$2$3$3");
    $("#color-picker").value = /^#[\da-f]{6}$/i.test(color) ? color : "#9aa1b0";
    $("[data-field=key]").hidden = Boolean(this.saved.key);
  }

  renderErrors() {
    for (const errorElement of $$("[id^=error-]")) {
      const name = errorElement.id.slice("error-".length);
      const title = $(`[data-field=${name}] :is(label, legend)`)?.textContent ?? "Tools";
      const error = this.errors[name] ?? "";
      setText(errorElement, /^(is|has|must|was) /.test(error) ? `${title} ${error}` : error);
    }
  }

  renderFooter() {
    const count = Object.keys(this.edits).length;
    const unsaved = Object.keys(this.errors).length
      ? "Not saved"
      : `${count} unsaved ${count > 1 ? "changes" : "change"}`;
    setText($("#progress"), count ? unsaved : this.saved.key ? "All changes saved" : "Not saved yet");
    $("#discard").hidden = !count;
    $("#save").classList.toggle("primary", count > 0);
    sessionStore.set(this.storageKey, count && this.edits);
    liveUpdater.extraParameters.set("follow", String(!count));
  }

  renderConflict(field, savedValue) {
    let note = $(".conflict", field);
    if (savedValue === null) return note?.remove();
    note ??= field.appendChild($("#conflict").content.firstElementChild.cloneNode(true));
    const choice = $$("[type=radio]", field).find((input) => input.value === savedValue);
    setText($("q", note), choice?.parentNode.textContent ?? savedValue);
  }

  async save(extraFields = {}) {
    const mapEdits = (getValue) => Object.fromEntries(Object.keys(this.edits).map((name) => [name, getValue(name)]));
    const changes = mapEdits((name) => this.edits[name].value);
    this.isSaving = true;
    const response = await postAction("save", {
      ...this.actionTarget,
      changes,
      seen: mapEdits((name) => this.saved[name]),
      ...extraFields,
    });
    this.isSaving = false;
    liveUpdater.pause();
    liveUpdater.etag = "";
    this.errors = response.fields ?? {};
    const hasUnplacedError = Object.keys(this.errors).some(
      (name) => !$(`#error-${name}`) || (name === "key" && this.saved.key),
    );
    this.showResult(response.fields && !hasUnplacedError ? { ok: true } : response);
    if (response.ok) {
      // Text typed while the request was in flight remains unsaved.
      for (const name in changes) {
        if (this.edits[name]?.value === changes[name]) delete this.edits[name];
        else if (this.edits[name]) this.edits[name].base = response.saved[name];
      }
      replaceUrl(response.here);
    }
    this.setSaved(response.saved ?? this.saved);
    const firstError = $(".error-text[id]:not(:empty)", this.form);
    $$("input[name], textarea", firstError?.parentNode ?? new DocumentFragment())
      .find((input) => input.offsetParent)
      ?.focus();
    firstError?.scrollIntoView({ block: "nearest" });
    return response.ok;
  }

  showResult(response) {
    setText($("[data-error]", this.form), response.ok ? "" : formatError(response.error));
  }

  async runAndNavigate(action) {
    const response = await postAction(action, this.actionTarget);
    this.showResult(response);
    if (response.ok && action === "delete") this.discardEdits(Object.keys(this.edits));
    if (response.ok) location.assign(response.go);
  }

  discardEdits(names) {
    for (const name of names) {
      delete this.edits[name];
      delete this.errors[this.getErrorField(name)];
    }
    this.render();
  }

  handleClick(button) {
    if (button.id === "finish") runWhileBusy(button, () => this.save({ draft: !button.value }));
    else if (button.id === "try-agent")
      runWhileBusy(button, async () => (await this.save()) && this.runAndNavigate("attempt"));
    else if (button.id === "delete" && confirm(`Delete ${this.saved.label} and its exports?`))
      this.runAndNavigate("delete");
    else if (button.id === "discard") {
      this.errors = {};
      this.discardEdits(Object.keys(this.edits));
      $("#save").focus();
    } else if (button.matches(".conflict button")) {
      const { field } = button.closest("[data-field]").dataset;
      this.discardEdits([field]);
      this.getInputs(field)[0].focus();
    } else if (button.matches(".placeholder")) this.selectPlaceholder(button.textContent);
  }

  selectPlaceholder(placeholder) {
    const input = [$("#label"), $("#description"), $("#instructions")].find(({ value }) => value.includes(placeholder));
    if (!input) return;
    const start = input.value.indexOf(placeholder);
    input.setSelectionRange(start, start); // focus scrolls to a caret, but not to a selection
    input.focus();
    input.setSelectionRange(start, start + placeholder.length);
  }
}

if ($("#editor")) new Editor($("#editor")).start();
