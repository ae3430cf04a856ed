// Uses a report's timeline once it has loaded, and appends what it saw for browser_test.go.
const seen = {};
addEventListener("error", (event) => (seen.Error = event.message));
addEventListener("securitypolicyviolation", (event) => (seen.Error = event.violatedDirective));
addEventListener("load", () => {
  const output = document.createElement("output");
  try {
    seen.LoadMs = performance.now();
    const canvas = document.querySelector("canvas"), box = canvas.getBoundingClientRect();
    const text = (id) => document.getElementById(id).textContent;
    const click = (id) => document.getElementById(id).click();
    const pixels = () => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    const differs = (before) => pixels().some((value, i) => value !== before[i]);
    const point = (type, x) => canvas.dispatchEvent(new PointerEvent(type, { bubbles: true, clientX: box.left + x, clientY: box.top + 30 }));

    const whole = pixels();
    seen.Painted = whole.some((red, i) => i % 4 === 0 && whole[i + 3] === 255 && whole[i + 2] - red > 100);
    const began = performance.now();
    for (let i = 0; i < 5; i++) click("zoom-all"), canvas.getContext("2d").getImageData(0, 0, 1, 1);
    seen.DrawMs = (performance.now() - began) / 5;

    for (let i = 0; i < 12; i++) click("zoom-in");
    seen.Window = text("window");
    let before = pixels();
    point("pointerdown", 700), point("pointermove", 650), point("pointerup", 650);
    seen.Panned = differs(before) && text("window") !== seen.Window;
    point("pointermove", 640);
    seen.Tip = text("tip");
    before = pixels();
    point("pointerdown", 640), point("pointerup", 640);
    seen.Chosen = differs(before);
    for (let i = 0; i < 20; i++) canvas.dispatchEvent(new WheelEvent("wheel", { ctrlKey: true, deltaY: 100, clientX: 600 }));
    seen.WindowAtLast = text("window");

    seen.Title = document.title;
    seen.Kernels = [...document.querySelectorAll("#kernels button")].map((key) => key.textContent);
    seen.Elements = document.querySelectorAll("*").length;
  } catch (error) {
    seen.Error = String(error);
  }
  output.textContent = JSON.stringify(seen);
  document.body.append(output);
});
