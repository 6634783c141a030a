// A zoomable chart of bars in lanes, on a canvas. A lane is {label, height, gap, bars}; a bar is
// {start, end, colour, label, tip(), low}, and a low one fills the lower half of its lane.

class Timeline {
  static GUTTER = 132;
  static AXIS = 22;

  constructor(lanes, length) {
    this.lanes = lanes;
    this.length = Math.max(length, 1);
    this.height = Timeline.AXIS;
    for (const lane of lanes) {
      lane.top = this.height + (lane.gap || 1);
      this.height = lane.top + lane.height;
    }
    this.canvas = element('canvas');
    this.canvas.style.height = `${this.height}px`;
    this.canvas.setAttribute('role', 'img');
    this.canvas.setAttribute('aria-label', 'Timeline of slots and leases');
    this.tip = element('div.tip');
    this.tip.hidden = true;
    document.body.append(this.tip);
    this.from = 0;
    this.to = this.length;
    this.listen();
  }

  listen() {
    const canvas = this.canvas;
    canvas.onpointerdown = event => {
      canvas.setPointerCapture(event.pointerId);
      this.drag = [event.offsetX, event.offsetX];
    };
    canvas.onpointermove = event => {
      if (!this.drag) return this.explain(event);
      this.drag[1] = event.offsetX;
      this.draw();
    };
    canvas.onpointerup = () => {
      const [left, right] = (this.drag || [0, 0]).sort((a, b) => a - b);
      this.drag = null;
      if (right - left > 4) this.show(this.timeAt(left), this.timeAt(right));
      else this.draw();
    };
    canvas.onpointercancel = () => { this.drag = null; };
    canvas.onpointerleave = () => { this.tip.hidden = true; };
    canvas.ondblclick = () => this.show(0, this.length);
    canvas.addEventListener('wheel', event => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(event.deltaY > 0 ? 1.25 : 0.8, this.timeAt(event.offsetX));
    }, {passive: false});
    new ResizeObserver(() => this.draw()).observe(canvas);
    matchMedia('(prefers-color-scheme: dark)').onchange = () => this.draw();
  }

  get scale() { return (this.canvas.clientWidth - Timeline.GUTTER) / (this.to - this.from); }
  timeAt(x) { return this.from + (x - Timeline.GUTTER) / this.scale; }
  xOf(time) { return Timeline.GUTTER + (time - this.from) * this.scale; }

  show(from, to) {
    const span = Math.min(Math.max(to - from, 1000), this.length);
    this.from = Math.max(0, Math.min(from, this.length - span));
    this.to = this.from + span;
    this.draw();
  }

  zoom(factor, centre = (this.from + this.to) / 2) {
    this.show(centre - (centre - this.from) * factor, centre + (this.to - centre) * factor);
  }

  pan(direction) {
    const shift = direction * (this.to - this.from) / 2;
    this.show(this.from + shift, this.to + shift);
  }

  explain({offsetX, offsetY, clientX, clientY}) {
    const lane = this.lanes.find(each => offsetY >= each.top && offsetY < each.top + each.height);
    const time = this.timeAt(offsetX), slack = 1 / this.scale;
    const hit = lane && offsetX >= Timeline.GUTTER && lane.bars.findLast(each =>
      each.start - slack <= time && time <= each.end + slack &&
      (!each.low || offsetY >= lane.top + lane.height * 0.6));
    this.tip.hidden = !hit;
    if (!hit) return;
    this.tip.textContent =
      `${hit.tip()}\n${duration(hit.end - hit.start)}, from ${duration(hit.start)}`;
    this.tip.style.left = `${Math.min(clientX + 12, innerWidth - this.tip.offsetWidth - 20)}px`;
    this.tip.style.top = `${Math.min(clientY + 14, innerHeight - this.tip.offsetHeight)}px`;
  }

  draw() {
    const {canvas} = this, width = canvas.clientWidth;
    if (width <= Timeline.GUTTER) return;
    const ratio = Math.min(devicePixelRatio, 16000 / this.height); // browsers cap a canvas's size
    canvas.width = width * ratio;
    canvas.height = this.height * ratio;
    const pen = canvas.getContext('2d'), style = getComputedStyle(canvas), colours = {};
    pen.scale(ratio, ratio);
    pen.font = '11px system-ui, sans-serif';
    pen.textBaseline = 'middle';
    pen.use = name => { pen.fillStyle = colours[name] ??= style.getPropertyValue(`--${name}`); };
    this.drawAxis(pen, width);
    for (const lane of this.lanes) this.drawLane(pen, lane, width);
    if (this.drag) {
      pen.globalAlpha = 0.2;
      pen.use('test');
      pen.fillRect(this.drag[0], 0, this.drag[1] - this.drag[0], this.height);
    }
  }

  drawAxis(pen, width) {
    const rough = 110 / this.scale, power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find(multiple => multiple * power >= rough);
    const [unit, name] =
      [[1e9, 's'], [1e6, 'ms'], [1e3, 'us']].find(([size]) => this.to >= size) || [1, 'ns'];
    const decimals = Math.max(0, Math.ceil(Math.log10(unit / step) - 1e-9));
    for (let time = Math.ceil(this.from / step) * step; time <= this.to; time += step) {
      const x = Math.round(this.xOf(time)), text = `${(time / unit).toFixed(decimals)} ${name}`;
      pen.use('rule');
      pen.fillRect(x, 4, 1, this.height);
      pen.use('dim');
      if (x + 4 + pen.measureText(text).width < width) pen.fillText(text, x + 4, 10);
    }
  }

  drawLane(pen, lane, width) {
    pen.use('dim');
    Timeline.write(pen, lane.label, 0, lane.top + Math.min(lane.height / 2, 10), Timeline.GUTTER - 6);
    const split = lane.bars.some(each => each.low) ? 0.6 : 1;
    for (const each of lane.bars) {
      if (each.end < this.from || each.start > this.to) continue;
      const left = Math.max(this.xOf(each.start), Timeline.GUTTER);
      const room = Math.min(this.xOf(each.end), width) - left;
      const drop = each.low ? lane.height * split : 0;
      pen.use(each.colour);
      const least = each.colour === 'failed' ? 3 : 0.75;
      pen.fillRect(left, lane.top + drop, Math.max(room > 3 ? room - 1 : room, least),
                   lane.height - drop);
      if (!each.label || room < 28 || lane.height < 13) continue;
      pen.use(['spec', 'wait', 'own-data'].includes(each.colour) ? 'ink' : 'panel');
      Timeline.write(pen, each.label, left + 4, lane.top + lane.height * split / 2 + 1, room - 8);
    }
  }

  static write(pen, text, x, y, room) {
    const width = pen.measureText(text).width;
    if (width > room) text = `${text.slice(0, Math.max(0, text.length * room / width - 2))}…`;
    pen.fillText(text, x, y, room);
  }
}
