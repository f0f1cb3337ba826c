// The map of the samples, on a canvas.

import { colourOf } from "./view.js";

const MARGIN = 10;
const UNKNOWN = "#8d97a8";

export class SampleMap {
  rows = [];
  places = [];

  constructor(canvas, open) {
    this.canvas = canvas;
    canvas.onclick = ({ offsetX, offsetY }) => {
      const distances = this.places.map((place) => this.pixel(place)).map(([x, y]) => Math.hypot(x - offsetX, y - offsetY));
      if (distances.length) open(this.rows[distances.indexOf(Math.min(...distances))]);
    };
  }

  pixel(place) {
    return place.map((share) => MARGIN + share * (this.canvas.clientWidth - 2 * MARGIN));
  }

  draw({ guesses, labelled }, current) {
    this.canvas.width = this.canvas.height = this.canvas.clientWidth * devicePixelRatio;
    const pen = this.canvas.getContext("2d");
    const { color: ink, backgroundColor: paper } = getComputedStyle(this.canvas.parentElement);
    const circle = (place, radius) => {
      pen.beginPath();
      pen.arc(...this.pixel(place), radius, 0, 2 * Math.PI);
    };
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.globalAlpha = 0.33;
    this.places.forEach((place, index) => {
      pen.fillStyle = guesses[index] < 0 ? UNKNOWN : colourOf(guesses[index]);
      circle(place, this.places.length > 500 ? 1.7 : 3);
      pen.fill();
    });
    Object.assign(pen, { globalAlpha: 1, strokeStyle: paper, lineWidth: 1 });
    for (const [x, y, index] of labelled) {
      pen.fillStyle = colourOf(index);
      circle([x, y], labelled.length > 300 ? 2.5 : 4);
      pen.fill();
      pen.stroke();
    }
    if (current) {
      Object.assign(pen, { strokeStyle: ink, lineWidth: 2 });
      circle(current, 8);
      pen.stroke();
    }
  }
}
