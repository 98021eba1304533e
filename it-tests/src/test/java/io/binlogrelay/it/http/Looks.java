package io.binlogrelay.it.http;

import com.google.gson.JsonElement;
import java.util.List;

/** Measures a page as it is drawn. Each method returns what is wrong, so that a failure names it. */
record Looks(Browser browser) {
    /** Defines the visible elements that hold text of their own. */
    private static final String TEXTS = """
            const texts = [...document.body.querySelectorAll('*')].filter(node => node.checkVisibility()
              && [...node.childNodes].some(child => child.nodeType === Node.TEXT_NODE && child.data.trim()));
            const named = node => `${node.tagName} "${node.textContent.slice(0, 40)}"`;
            """;

    /** The texts below WCAG's 4.5:1. A pill and a notice of every tone are added, since no one moment shows them all. */
    List<String> faintTexts() {
        return findings("""
                const samples = ['good', 'busy', 'warn', 'bad', 'wait', 'idle'].flatMap(tone =>
                  ['pill', 'notice'].map(kind => document.body.appendChild(element('p', `${kind} ${tone}`, `${kind} ${tone}`))));
                """ + TEXTS + """
                const canvas = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
                function luminance(layers) {
                  for (const colour of layers) {
                    canvas.fillStyle = colour;
                    canvas.fillRect(0, 0, 1, 1);
                  }
                  const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data]
                    .map(value => value / 255).map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
                  return 0.2126 * r + 0.7152 * g + 0.0722 * b;
                }
                const behind = node => node ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : [];
                function contrast(node) {
                  const style = getComputedStyle(node);
                  const ground = node.matches('#range .name') ? [getComputedStyle(node.previousSibling).fill] : behind(node);
                  const pair = [luminance(ground), luminance([node instanceof SVGElement ? style.fill : style.color])];
                  return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
                }
                const faint = texts.filter(node => !node.disabled && contrast(node) < 4.5)
                  .map(node => `${named(node)}: ${contrast(node).toFixed(2)}`);
                samples.forEach(node => node.remove());
                return faint;
                """);
    }

    /** The elements that reach beyond the window, hide part of their width, or have text that another's covers. */
    List<String> misfits() {
        return findings(TEXTS + """
                const width = document.documentElement.clientWidth;
                const wide = [...document.body.querySelectorAll('*')].filter(node => !(node instanceof SVGElement)
                  && (node.getBoundingClientRect().right > width + 1
                    || getComputedStyle(node).overflowX !== 'visible' && node.scrollWidth > node.clientWidth + 1));
                const lines = texts.filter(node => !node.closest('svg, #events, #files')).flatMap(node => {
                  const range = new Range();
                  range.selectNodeContents(node);
                  return [...range.getClientRects()].map(box => ({node, box}));
                });
                const cross = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
                  && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;
                return [...wide.map(node => `${named(node)} is too wide`), ...lines.flatMap((a, i) => lines.slice(0, i)
                  .filter(b => !a.node.contains(b.node) && !b.node.contains(a.node) && cross(a.box, b.box))
                  .map(b => `${named(a.node)} covers ${named(b.node)}`))];
                """);
    }

    List<String> timesWithoutAZone() {
        return findings(
                TEXTS
                        + "return texts.filter(node => /\\b\\d\\d:\\d\\d:\\d\\d(?! [A-Z]{3}|Z|\\.)/.test(node.textContent)).map(named);");
    }

    private List<String> findings(String body) {
        return browser.evaluate("(() => {" + body + "})()").getAsJsonArray().asList().stream()
                .map(JsonElement::getAsString)
                .toList();
    }
}
