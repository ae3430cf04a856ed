// Draws the timeline from the data that timeline.go describes. Names are only ever text.
"use strict";
(() => {
  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("data").textContent);
  const canvas = document.querySelector("canvas"), pen = canvas.getContext("2d"), tip = byId("tip");
  const whole = Math.max(data.end, 1), names = data.names ?? [];
  let lanes = (data.lanes ?? []).map((name) => ({ name, items: [] }));

  // An item is a span, or a copy, which has bytes and no kernel.
  function unpack(flat, width, rest) {
    const items = [];
    for (let i = 0, start = 0; i < (flat?.length ?? 0); i += width) {
      start += flat[i];
      const item = { start, end: start + flat[i + 1], lane: flat[i + 2], critical: false, ...rest(flat, i + 3) };
      items.push(item);
      lanes[item.lane].items.push(item);
    }
    return items;
  }
  const spans = unpack(data.spans, 5, (flat, i) => ({ kernel: flat[i], predicted: flat[i + 1] }));
  const copies = unpack(data.copies, 4, (flat, i) => ({ kernel: -1, bytes: flat[i] }));
  const used = lanes.filter(({ items }) => items.length > 0);
  if (lanes.length > 24 && used.length > 0 && used.length < lanes.length) {
    byId("omitted").textContent = ` Workers that ran nothing are left out: ${lanes.length - used.length}.`;
    lanes = used;
    lanes.forEach(({ items }, lane) => items.forEach((item) => (item.lane = lane)));
  }
  let onPath = 0;
  for (const step of data.path ?? []) spans[(onPath += step)].critical = true;

  function arrowsOf(item) {
    const found = [], flat = data.arrows ?? [];
    for (let i = 0, to = 0; i < flat.length; i += 2) {
      to += flat[i];
      const pair = [spans[to - flat[i + 1]], spans[to]];
      if (pair[0] === item || pair[1] === item) found.push(pair);
    }
    return found;
  }

  const axisHeight = 20, rowHeight = Math.max(13, Math.min(34, Math.floor(380 / lanes.length)));
  const view = { from: 0, length: whole, chosen: null, arrows: [], kernel: null };
  let left = 0, width = 1, theme;
  const xOf = (time) => left + ((time - view.from) / view.length) * width;
  const timeAt = (x) => view.from + ((x - left) / width) * view.length;
  const topOf = (lane) => axisHeight + lane * rowHeight;

  function scaled(value, units, digits = 3) {
    let unit = 0;
    for (; value >= 999.5 && unit < units.length - 1; unit++) value /= 1000;
    return `${Number(value.toPrecision(digits))} ${units[unit]}`;
  }
  const duration = (time, digits) => scaled(time, ["ns", "us", "ms", "s"], digits);
  const size = (bytes) => scaled(bytes, ["B", "kB", "MB", "GB", "TB"]);
  // A moment needs more digits the closer the view is.
  const moment = (time) => (time ? duration(time, Math.min(15, 3 + Math.max(0, Math.ceil(Math.log10(time / view.length))))) : "0");

  // firstEndingAfter relies on a lane's items being in order and not overlapping.
  function firstEndingAfter(items, time) {
    let low = 0, high = items.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (items[middle].end < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  function drawAxis() {
    const rough = (view.length * 110) / width, power = 10 ** Math.floor(Math.log10(rough));
    const step = Math.max(1, power * [1, 2, 5, 10].find((factor) => factor * power >= rough));
    for (let n = Math.ceil(view.from / step); n * step <= view.from + view.length; n++) {
      const x = Math.round(xOf(n * step)), label = moment(n * step);
      pen.fillStyle = theme.rule;
      pen.fillRect(x, 4, 1, topOf(lanes.length));
      pen.fillStyle = theme.aside;
      if (x + 4 + pen.measureText(label).width < left + width) pen.fillText(label, x + 4, 9);
    }
  }

  // drawLane gives an item that is under a pixel wide to its column, which is as high as it is full.
  function drawLane({ items }, lane) {
    const top = topOf(lane) + 1, height = rowHeight - 5, showPath = byId("show-path").checked;
    const colorOf = ({ kernel }) => (view.kernel !== null && kernel !== view.kernel ? theme.rule : (data.colors?.[kernel] ?? theme.copy));
    let column = -1, filled = 0, longest = null, critical = false;
    function flush() {
      if (!longest) return;
      const part = Math.max(2, Math.min(1, filled) * height);
      pen.fillStyle = colorOf(longest);
      pen.fillRect(column, top + height - part, 1, part);
      if (critical) underline(column, 1);
      filled = 0, longest = null, critical = false;
    }
    function underline(x, length) {
      if (!showPath) return;
      pen.fillStyle = theme.path;
      pen.fillRect(x, top + height, length, 3);
    }
    const weight = (item) => (item.kernel === view.kernel ? Infinity : item.end - item.start);
    for (let i = firstEndingAfter(items, view.from); i < items.length && items[i].start <= view.from + view.length; i++) {
      const item = items[i], x = Math.max(left, xOf(item.start)), length = Math.min(left + width, xOf(item.end)) - x;
      if (length < 1) {
        if (Math.floor(x) !== column) flush();
        column = Math.floor(x), filled += length, critical ||= item.critical;
        if (!longest || weight(item) > weight(longest)) longest = item;
        continue;
      }
      flush();
      pen.fillStyle = colorOf(item);
      pen.fillRect(x, top, length > 4 ? length - 0.7 : length, height);
      if (item.critical) underline(x, length);
      const label = length > 24 && height >= 11 && (names[item.kernel] ?? size(item.bytes));
      if (label && pen.measureText(label).width < length - 8) {
        pen.fillStyle = "#10161f";
        pen.fillText(label, x + 4, top + height / 2 + 0.5);
      }
    }
    flush();
  }

  function drawChosen() {
    const middle = (item) => topOf(item.lane) + rowHeight / 2 - 1.5;
    const near = (time) => Math.max(-1e6, Math.min(1e6, xOf(time)));
    const frame = (item) => pen.strokeRect(near(item.start), topOf(item.lane) + 1, near(item.end) - near(item.start), rowHeight - 5);
    pen.save();
    pen.beginPath();
    pen.rect(left, 0, width, topOf(lanes.length));
    pen.clip();
    pen.strokeStyle = pen.fillStyle = theme.text;
    for (const [from, to] of view.arrows) {
      const x = near(to.start), y = middle(to), angle = Math.atan2(y - middle(from), x - near(from.end));
      pen.beginPath();
      pen.moveTo(near(from.end), middle(from));
      pen.lineTo(x, y);
      pen.stroke();
      pen.beginPath();
      pen.moveTo(x, y);
      for (const side of [-0.45, 0.45]) pen.lineTo(x - 7 * Math.cos(angle + side), y - 7 * Math.sin(angle + side));
      pen.fill();
      frame(from === view.chosen ? to : from);
    }
    pen.lineWidth = 2;
    frame(view.chosen);
    pen.restore();
  }

  function draw() {
    pen.clearRect(0, 0, left + width, topOf(lanes.length));
    lanes.forEach(({ name }, lane) => {
      pen.fillStyle = theme.lane;
      pen.fillRect(left, topOf(lane) + 1, width, rowHeight - 5);
      pen.fillStyle = theme.text;
      pen.fillText(name, 0, topOf(lane) + rowHeight / 2 - 1, left - 8);
    });
    drawAxis();
    lanes.forEach(drawLane);
    if (view.chosen) drawChosen();
    byId("window").textContent = view.length < whole ? `${duration(view.length)} from ${moment(view.from)}` : "";
  }

  function layOut() {
    const style = getComputedStyle(document.body), height = topOf(lanes.length), full = canvas.clientWidth;
    theme = Object.fromEntries(["text", "aside", "rule", "lane", "path", "copy"].map((name) => [name, style.getPropertyValue(`--${name}`)]));
    canvas.style.height = `${height}px`;
    const sharpness = Math.min(devicePixelRatio, 32000 / height); // a browser leaves a higher canvas blank
    canvas.width = Math.round(full * sharpness);
    canvas.height = Math.round(height * sharpness);
    pen.scale(sharpness, sharpness);
    pen.font = `11px ${style.fontFamily}`;
    pen.textBaseline = "middle";
    left = Math.ceil(Math.min(full / 3, 12 + Math.max(0, ...lanes.map(({ name }) => pen.measureText(name).width))));
    width = Math.max(1, full - left);
    draw();
  }

  function show(from, length) {
    view.length = length;
    view.from = Math.max(0, Math.min(whole - length, from));
    draw();
  }

  function zoom(factor, x = left + width / 2) {
    const length = Math.min(whole, Math.max(100, view.length / factor));
    show(timeAt(x) - ((x - left) / width) * length, length);
  }
  const pan = (pixels) => show(view.from + (pixels / width) * view.length, view.length);
  const xIn = (event) => event.clientX - canvas.getBoundingClientRect().left;

  // itemAt allows two pixels, so that the shortest can be hit.
  function itemAt(event) {
    const items = lanes[Math.floor((event.clientY - canvas.getBoundingClientRect().top - axisHeight) / rowHeight)]?.items;
    if (!items || xIn(event) < left) return null;
    const time = timeAt(xIn(event)), at = firstEndingAfter(items, time);
    const distance = (item) => (item ? Math.max(item.start - time, time - item.end) : Infinity);
    const nearest = distance(items[at]) <= distance(items[at - 1]) ? items[at] : items[at - 1];
    return distance(nearest) <= (2 * view.length) / width ? nearest : null;
  }

  function describe(item) {
    const took = item.end - item.start, lines = [names[item.kernel] ?? `copy of ${size(item.bytes)}`, `${lanes[item.lane].name}, at ${moment(item.start)}`];
    if (item.kernel < 0) lines.push(duration(took) + (took ? `, ${size((item.bytes / took) * 1e9)}/s` : ""));
    else lines.push(duration(took) + (item.predicted ? `, predicted ${duration(item.predicted)}` : ""));
    if (item.critical) lines.push("on the critical path");
    return lines.join("\n");
  }

  let drag = null;
  canvas.addEventListener("pointerdown", (event) => (drag = event.button === 0 ? { x: event.clientX, moved: false } : null));
  addEventListener("pointermove", (event) => {
    const item = !drag && event.target === canvas && itemAt(event);
    if (drag && (drag.moved ||= Math.abs(event.clientX - drag.x) > 3)) {
      pan(drag.x - event.clientX);
      drag.x = event.clientX;
    }
    tip.hidden = !item;
    if (!item) return;
    tip.textContent = describe(item);
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - 260))}px`;
    tip.style.top = `${event.clientY + 16}px`;
  });
  addEventListener("pointerup", (event) => {
    if (drag && !drag.moved) {
      view.chosen = itemAt(event);
      view.arrows = arrowsOf(view.chosen);
      draw();
    }
    drag = null;
  });
  addEventListener("pointercancel", () => (drag = null));
  canvas.addEventListener("dblclick", (event) => zoom(event.shiftKey ? 1 / 3 : 3, xIn(event)));
  canvas.addEventListener("wheel", (event) => {
    const pixels = event.deltaMode ? 30 : 1;
    if (event.ctrlKey || event.metaKey) zoom(Math.exp(-Math.max(-60, Math.min(60, event.deltaY * pixels)) / 120), xIn(event));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(event.deltaX * pixels);
    else return; // the page scrolls
    event.preventDefault();
  }, { passive: false });
  const keys = {
    "+": () => zoom(2), "=": () => zoom(2), "-": () => zoom(0.5), 0: () => show(0, whole),
    ArrowLeft: () => pan(-width / 5), ArrowRight: () => pan(width / 5),
  };
  canvas.addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    keys[event.key]();
    event.preventDefault();
  });
  byId("zoom-in").addEventListener("click", keys["+"]);
  byId("zoom-out").addEventListener("click", keys["-"]);
  byId("zoom-all").addEventListener("click", keys[0]);
  byId("show-path").addEventListener("change", draw);

  // The legend has the kernels that took the longest. A click on one dims the others.
  function addKey(label, kernel) {
    const key = document.createElement("button"), swatch = document.createElement("i");
    swatch.className = "swatch copy";
    if (kernel >= 0) swatch.style.background = data.colors[kernel];
    key.append(swatch, label);
    key.addEventListener("click", () => {
      view.kernel = view.kernel === kernel ? null : kernel;
      for (const other of byId("kernels").children) other.setAttribute("aria-pressed", other === key && view.kernel !== null);
      draw();
    });
    byId("kernels").append(key);
  }
  const busy = names.map(() => 0);
  for (const span of spans) busy[span.kernel] += span.end - span.start;
  for (const kernel of [...names.keys()].sort((a, b) => busy[b] - busy[a]).slice(0, 20)) addKey(names[kernel], kernel);
  if (copies.length) addKey("copies", -1);

  addEventListener("resize", layOut);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", layOut);
  layOut();
})();
