// Lengths in rem, for the layouts that must leave room for whole names.

const SAMPLE_PX = 100;
const NAME_REM = 0.78125;

const canvas = /** @type {CanvasRenderingContext2D} */ (
  document.createElement("canvas").getContext("2d")
);

/** The window's width. The root's size of type is set in base.css. */
export const windowWidth = () =>
  innerWidth / parseFloat(getComputedStyle(document.documentElement).fontSize);

/** Of the widest, as lists and diagrams write a name in bold. @param {{name: string}[]} items */
export function widthOfNames(items) {
  canvas.font = `600 ${SAMPLE_PX}px ${getComputedStyle(document.body).fontFamily}`;
  const widest = items.reduce((px, { name }) => Math.max(px, canvas.measureText(name).width), 0);
  return (widest / SAMPLE_PX) * NAME_REM;
}
