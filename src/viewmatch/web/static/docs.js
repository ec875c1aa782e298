// Draws the OpenAPI description as a page, with a form to try each operation.

import { byId, element, showText } from "./dom.js";

const description = await (await fetch("openapi.json")).json();

/** A schema without its reference, and without the null that an optional value may be. */
function resolved(schema) {
  const inner = schema.$ref ? description.components.schemas[schema.$ref.split("/").pop()] : schema.anyOf?.[0];
  return inner ? { ...resolved(inner), ...schema, $ref: undefined, anyOf: undefined } : schema;
}

function fieldsOf(schema) {
  const { properties = {}, required = [], items } = resolved(schema);
  if (items) return fieldsOf(items);
  return Object.entries(properties).map(([name, field]) => ({ name, schema: field, required: required.includes(name) }));
}

const isFile = (schema) => Boolean(schema.contentMediaType) || schema.format === "binary";
const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));

function fieldRow({ name, schema, required }, ...extras) {
  const field = resolved(schema);
  const type = isFile(field) ? "file" : (field.enum?.join(" | ") ?? field.type);
  const title = element("span", {}, element("code", {}, name), element("small", {}, required ? `${type}, required` : type));
  return element(extras.length ? "label" : "div", { className: "field" }, title, element("span", {}, ...prose(field.description)), ...extras);
}

function answerFields(schema) {
  return fieldsOf(schema).flatMap((field) => {
    const inner = answerFields(field.schema);
    const row = fieldRow({ ...field, required: false });
    return inner.length ? [row, element("details", {}, element("summary", {}, `Each of ${field.name}`), ...inner)] : [row];
  });
}

async function send(verb, path, fields, form) {
  const [values, query, body] = [new FormData(form), new URLSearchParams(), new FormData()];
  for (const { name, in: place } of fields) {
    const value = values.get(name);
    if (place === "path") path = path.replace(`{${name}}`, encodeURIComponent(value));
    else if (value !== "") (place === "query" ? query : body).append(name, value);
  }
  const response = await fetch(`.${path}?${query}`, { method: verb, body: verb === "POST" ? body : null });
  const type = response.headers.get("content-type");
  const text = type.includes("json") ? JSON.stringify(await response.json(), null, 2) : type;
  return `${response.status} ${response.statusText}\n${text}`;
}

function operationCard(path, verb, { description: text, parameters = [], requestBody, responses }) {
  const fields = [...parameters, ...Object.values(requestBody?.content ?? {}).flatMap(({ schema }) => fieldsOf(schema))];
  const rows = fields.map((field) => {
    const { name, required, schema } = field;
    const type = isFile(resolved(schema)) ? "file" : "text";
    return fieldRow(field, element("input", { name, required, type, placeholder: schema.default ?? "" }));
  });
  const result = element("pre", { hidden: true, role: "status" });
  const form = element("form", {}, ...rows, element("button", {}, "Send"), result);
  form.onsubmit = async (event) => {
    event.preventDefault();
    showText(result, await send(verb.toUpperCase(), path, fields, form).catch(() => "The server does not answer."));
  };
  const answer = answerFields(responses[200].content["application/json"]?.schema ?? {});
  return element(
    "section",
    { className: "card", ariaLabel: `${verb.toUpperCase()} ${path}` },
    element("h2", {}, element("span", { className: `verb ${verb}` }, verb.toUpperCase()), " ", path),
    element("p", {}, ...prose(text)),
    form,
    element("details", { hidden: !answer.length }, element("summary", {}, "The answer's fields"), ...answer),
  );
}

byId("reference").append(
  ...description.info.description.split("\n\n").map((paragraph) => element("p", {}, ...prose(paragraph))),
  ...Object.entries(description.paths).flatMap(([path, operations]) =>
    Object.entries(operations).map(([verb, operation]) => operationCard(path, verb, operation)),
  ),
);
