// Times here are milliseconds since 1970, so a change of the clocks needs no special care.
const MINUTE = 60_000;
const STEP = 30 * MINUTE;
const LENGTHS = [30, 60, 90, 120, 180, 240];
const [OPENS, CLOSES] = ["08:00", "19:00"];

let schedule; // the tool's result
let picked; // { room, start }
const booked = [];

const $ = (id) => document.getElementById(id);
const locale = () => host.context.locale?.replace("_", "-") ?? navigator.language;
const words = () => WORDS[locale().split("-")[0]] ?? WORDS.en;
const format = (options, language = locale()) =>
  new Intl.DateTimeFormat(language, { timeZone: schedule.time_zone, ...options });
const between = (start, end) => format({ timeStyle: "short" }).formatRange(start, end);
const spanOf = ({ start, end }) => [Date.parse(start), Date.parse(end)];

// Such as 2030-05-14T09:30+02:00. The offset tells apart two hours that the clock shows alike.
function localTime(time) {
  const face = format({ dateStyle: "short", timeStyle: "short" }, "sv").format(time);
  const offset = format({ timeZoneName: "longOffset" }, "en").format(time).split("GMT")[1];
  return face.replace(" ", "T") + offset;
}

const isOnTheHour = (time) => localTime(time).slice(14, 16) === "00";

function isFree(room, start, end) {
  return room.busy.map(spanOf).every(([from, to]) => to <= start || end <= from);
}

// Strings are appended as text, never parsed as HTML.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The start of each half hour to draw: office hours, widened to hold every booking.
function columns() {
  const [start, end] = spanOf(schedule);
  const all = Array.from({ length: (end - start) / STEP }, (_, index) => start + index * STEP);
  if ($("all-hours").checked) return all;
  const needed = all.filter((time) => {
    const face = localTime(time).slice(11, 16);
    const isOpen = OPENS <= face && face < CLOSES;
    return isOpen || schedule.rooms.some((room) => !isFree(room, time, time + STEP));
  });
  return all.filter((time) => needed[0] <= time && time <= needed.at(-1));
}

function draw() {
  const times = columns();
  const bar = (className, start, end, text = "") => {
    const share = (time) => Math.min(1, Math.max(0, (time - times[0]) / (times.length * STEP)));
    const style = `left: ${100 * share(start)}%; right: ${100 - 100 * share(end)}%`;
    const title = `${text || words().taken}, ${between(start, end)}`;
    return element("span", { className, style, title }, text);
  };
  const slot = (room, start) =>
    element("input", {
      type: "radio",
      name: "slot",
      className: isOnTheHour(start) ? "on-the-hour" : "",
      ariaLabel: `${room.name}, ${between(start, start + STEP)}`,
      disabled: start + STEP <= Date.now() || !isFree(room, start, start + STEP),
      onchange: () => pick(room, start),
    });
  const hour = (time) =>
    element("span", {}, isOnTheHour(time) ? format({ hour: "numeric" }).format(time) : "");
  const row = (room) => [
    element(
      "div",
      { className: "room" },
      room.name,
      element("small", {}, `${room.seats} ${words().seats}`),
    ),
    element(
      "div",
      { className: "track" },
      ...times.map((start) => slot(room, start)),
      ...room.busy.map((busy) =>
        bar(busy.booking_id ? "bar mine" : "bar", ...spanOf(busy), busy.title),
      ),
    ),
  ];

  $("day").textContent = format({ dateStyle: "full" }).format(spanOf(schedule)[0]);
  $("place").textContent = `${schedule.building.name} · ${schedule.time_zone.replaceAll("_", " ")}`;
  $("timeline").replaceChildren(
    element("div", { className: "room" }),
    element("div", { className: "hours", ariaHidden: "true" }, ...times.map(hour)),
    ...schedule.rooms.flatMap(row),
  );
  for (const each of document.querySelectorAll("[data-text]"))
    each.textContent = words()[each.dataset.text];
  for (const each of document.querySelectorAll("[data-label]"))
    each.ariaLabel = words()[each.dataset.label];
  $("title").placeholder = words().title;
  $("draft").hidden = true;
  document.querySelector("main").hidden = false;
}

function pick(room, start) {
  picked = { room, start };
  const lengths = LENGTHS.filter((minutes) => isFree(room, start, start + minutes * MINUTE));
  const label = (minutes) =>
    minutes < 60 ? `${minutes} min` : `${(minutes / 60).toLocaleString(locale())} h`;
  $("minutes").replaceChildren(...lengths.map((minutes) => new Option(label(minutes), minutes)));
  $("minutes").value = lengths[1] ?? lengths[0];
  $("draft").hidden = false;
  describeDraft();
  say("");
}

function describeDraft() {
  const length = $("minutes").value * MINUTE;
  $("summary").textContent = `${picked.room.name}, ${between(picked.start, picked.start + length)}`;
  $("timeline").style.setProperty("--picked-slots", length / STEP);
}

function say(text, tone = "") {
  Object.assign($("status"), { textContent: text, className: tone });
  $("hand-over").hidden = true;
}

function show(result) {
  schedule = result;
  draw();
  say(words().pick);
}

async function load(day) {
  const wanted = { building_id: schedule.building.id, time_zone: schedule.time_zone, day };
  show((await host.callTool("schedule_building", wanted)).structuredContent);
}

async function book() {
  const slot = {
    room_id: picked.room.id,
    title: $("title").value.trim() || words().meeting,
    start: localTime(picked.start),
    minutes: Number($("minutes").value),
    time_zone: schedule.time_zone,
  };
  const result = await host.callTool("book_slot", { slot }).catch(async (error) => {
    await load(schedule.day); // someone else may have been quicker
    if (error.cause?.isError) throw error;
    offerHandOver(slot, error);
  });
  if (!result) return;
  show(result.structuredContent.schedule);
  say(`✓ ${words().booked} · ${$("summary").textContent}`, "good");
  $("title").value = "";

  // The model does not see a card's calls. Each update replaces the last, so it holds them all.
  booked.push(result.structuredContent.booking);
  const text = `The user made these bookings on the timeline: ${JSON.stringify(booked)}`;
  host
    .request("ui/update-model-context", { content: [{ type: "text", text }] })
    .catch(console.warn);
}

// The host refused, not the tool. Some hosts ask the user for a further scope only when it is the
// model that calls.
function offerHandOver(slot, error) {
  say(`${words().notAllowed} (${error.message})`, "bad");
  const text = `${words().pleaseBook} ${JSON.stringify(slot)}`;
  $("hand-over").hidden = false;
  $("hand-over").onclick = action(async () => {
    await host.request("ui/message", { role: "user", content: [{ type: "text", text }] });
    say("");
  });
}

// One action at a time, so that a double click books once.
let isBusy = false;
const action = (work) => async () => {
  if (isBusy) return;
  document.body.ariaBusy = isBusy = true;
  await work().catch((error) => say(error.message, "bad"));
  document.body.ariaBusy = isBusy = false;
};
const dayAt = (time) => localTime(time).slice(0, 10);

$("previous").onclick = action(() => load(dayAt(spanOf(schedule)[0] - 1)));
$("today").onclick = action(() => load(dayAt(Date.now())));
$("next").onclick = action(() => load(dayAt(spanOf(schedule)[1])));
$("book").onclick = action(book);
$("title").onkeydown = (event) => event.key === "Enter" && !event.isComposing && $("book").click();
$("minutes").onchange = describeDraft;
$("all-hours").onchange = draw;

host.on("input", () => say(words().loading));
host.on("cancelled", () => say(words().cancelled));
host.on("result", (result) => {
  if (result.isError) say(host.textOf(result), "bad");
  else show(result.structuredContent);
});
