{% macro symbol(name, type, class, properties) %}
<symbol name="{{ name }}" type="{{ type }}" alpha="{{ 0.8 if type == 'fill' else 1 }}"><layer class="{{ class }}" pass="{{ name }}" enabled="1"><Option type="Map">
{% for key, value in properties.items() %}
<Option name="{{ key }}" type="QString" value="{{ value }}"/>
{% endfor %}
</Option></layer></symbol>
{% endmacro %}
{% macro asset(name, colour) %}
{% if layer == "asset_points" %}
{{ symbol(name, "marker", "SimpleMarker", {"name": "square", "color": colour, "outline_color": "#ffffff", "size": 2.6}) }}
{% elif layer == "asset_lines" %}
{{ symbol(name, "line", "SimpleLine", {"line_color": colour, "line_width": 0.6}) }}
{% else %}
{{ symbol(name, "fill", "SimpleFill", {"style": "no", "outline_color": colour, "outline_width": 0.6}) }}
{% endif %}
{% endmacro %}
{% macro band(low, high) %}{{ "%.0f" % (100 * low) }} to {{ "%.0f" % (100 * high) }}%{% endmacro %}
<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.22" styleCategories="Symbology|Labeling" labelsEnabled="{{ 1 if layer in ('fires', 'asset_points') else 0 }}">
{% if layer == "raster" %}
<pipe><rasterrenderer type="singlebandpseudocolor" band="1" opacity="0.8" classificationMin="0" classificationMax="1">
<rastershader><colorrampshader colorRampType="DISCRETE" minimumValue="0" maximumValue="1">
<item value="{{ bands[0][0] }}" color="#ffffff" alpha="0" label="Under 5%, which is not safe"/>
{% for low, high, colour in bands %}
<item value="{{ high }}" color="{{ colour }}" alpha="255" label="{{ band(low, high) }}"/>
{% endfor %}
</colorrampshader></rastershader>
</rasterrenderer></pipe>
{% elif layer in ("forecast", "new_ground") %}
<renderer-v2 type="graduatedSymbol" attr="probability" graduatedMethod="GraduatedColor" symbollevels="1">
<ranges>
{% for low, high, _ in bands %}
<range lower="{{ low - 0.001 }}" upper="{{ high - 0.001 }}" symbol="{{ loop.index0 }}" label="{{ band(low, high) }}" render="true"/>
{% endfor %}
</ranges>
<symbols>
{% for _, _, colour in bands %}
{{ symbol(loop.index0, "fill", "SimpleFill", {"color": colour, "outline_style": "no"}) }}
{% endfor %}
</symbols>
</renderer-v2>
{% elif layer == "detections" %}
<renderer-v2 type="categorizedSymbol" attr="within_hours" symbollevels="1">
<categories>
{% for hours, label, _ in ages %}
<category value="{{ hours }}" symbol="{{ loop.revindex0 }}" label="{{ label }}" render="true"/>
{% endfor %}
</categories>
<symbols>
{% for _, _, colour in ages %}
{{ symbol(loop.revindex0, "marker", "SimpleMarker", {"name": "circle", "color": colour, "outline_style": "no", "size": 1}) }}
{% endfor %}
</symbols>
</renderer-v2>
{% elif layer == "fires" %}
<renderer-v2 type="singleSymbol"><symbols>
{{ symbol(0, "marker", "SimpleMarker", {"name": "triangle", "color": bands[1][2], "outline_color": bands[3][2], "size": 3.5}) }}
</symbols></renderer-v2>
{% else %}
<renderer-v2 type="graduatedSymbol" attr="probability" graduatedMethod="GraduatedColor">
<ranges>
<range lower="0" upper="0.00999" symbol="0" label="Under 1%, which is not safe" render="true"/>
<range lower="0.00999" upper="1" symbol="1" label="1% or more" render="true"/>
</ranges>
<symbols>
{{ asset(0, "#59636e") }}
{{ asset(1, asset_colour) }}
</symbols>
</renderer-v2>
{% endif %}
{% if layer in ("fires", "asset_points") %}
<labeling type="simple"><settings>
<text-style fieldName="{{ 'id' if layer == 'fires' else 'name' }}" fontSize="9" textColor="31,35,40,255"><text-buffer bufferDraw="1" bufferSize="0.8" bufferColor="255,255,255,255"/></text-style>
<placement placement="0" dist="2" distUnits="MM"/>
</settings></labeling>
{% endif %}
</qgis>
