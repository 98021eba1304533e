package io.binlogrelay.it.http;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** One of the Grafana dashboards, whose queries it puts to Prometheus as Grafana would. */
final class Dashboard {
    private static final Pattern LABEL_VALUES = Pattern.compile("label_values\\((.*), (\\w+)\\)");
    private static final Pattern LEGEND_LABEL = Pattern.compile("\\{\\{(\\w+)}}");

    private final JsonObject json;
    private final Prometheus prometheus;
    private final Map<String, String> variables = new HashMap<>(Map.of("__rate_interval", "1m"));

    Dashboard(String json, Prometheus prometheus) {
        this.json = JsonParser.parseString(json).getAsJsonObject();
        this.prometheus = prometheus;
    }

    /** Picks from a variable's list, which must offer that value given the choices so far. */
    Dashboard choose(String variable, String value) {
        JsonObject definition = objects(json.getAsJsonObject("templating"), "list")
                .filter(each -> each.get("name").getAsString().equals(variable))
                .findFirst()
                .orElseThrow();
        Matcher query = LABEL_VALUES.matcher(definition.get("query").getAsString());
        assertThat(query.matches()).as("%s", definition).isTrue();
        assertThat(ask(query.group(1)).stream()
                        .map(labels -> labels.get(query.group(2)).getAsString()))
                .contains(value);
        variables.put(variable, value);
        return this;
    }

    /** The queries that return nothing, or a series without a label that their legend shows. */
    List<String> blankQueries() {
        return objects(json, "panels")
                .flatMap(panel -> objects(panel, "targets"))
                .filter(this::isBlank)
                .map(target -> target.get("expr").getAsString())
                .toList();
    }

    /** The answer to the first query of that panel. */
    List<JsonObject> series(String title) {
        return ask(expression(json.toString(), title, "A"));
    }

    /** The text of one query, with its variables unfilled. */
    static String expression(String json, String title, String refId) {
        return objects(JsonParser.parseString(json).getAsJsonObject(), "panels")
                .filter(panel -> panel.get("title").getAsString().equals(title))
                .flatMap(panel -> objects(panel, "targets"))
                .filter(target -> target.get("refId").getAsString().equals(refId))
                .findFirst()
                .orElseThrow()
                .get("expr")
                .getAsString();
    }

    private boolean isBlank(JsonObject target) {
        List<JsonObject> series = ask(target.get("expr").getAsString());
        String legend = target.has("legendFormat") ? target.get("legendFormat").getAsString() : "";
        return series.isEmpty()
                || LEGEND_LABEL
                        .matcher(legend)
                        .results()
                        .anyMatch(label -> !series.stream().allMatch(labels -> labels.has(label.group(1))));
    }

    private List<JsonObject> ask(String expression) {
        String filled = expression;
        for (Map.Entry<String, String> variable : variables.entrySet()) {
            filled = filled.replace("$" + variable.getKey(), variable.getValue());
        }
        return prometheus.query(filled);
    }

    private static Stream<JsonObject> objects(JsonObject parent, String key) {
        return parent.getAsJsonArray(key).asList().stream().map(JsonElement::getAsJsonObject);
    }
}
