//! A DAG as inline SVG. The layout library places the boxes and arrows, and the page's style sheet colours them.

use super::dot::{arrow_style, caption};
use html_escape::encode_text;
use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::Point;
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use seldag_dag::Listing;

/// The most nodes that are drawn. Laying out more takes seconds, and nobody could follow the arrows.
const MOST_NODES: usize = 150;

/// The size of a character in the page's font for drawings.
const CHARACTER: Point = Point { x: 6.7, y: 13.0 };
const MARGIN: f64 = 8.0;

#[derive(Default)]
struct Canvas {
    svg: String,
    size: (f64, f64),
}

/// None if the DAG is too large.
pub(super) fn draw(listing: &Listing) -> Option<String> {
    if listing.lines.len() > MOST_NODES {
        return None;
    }
    let (mut graph, mut handles) = (VisualGraph::new(Orientation::TopToBottom), Vec::new());
    for (number, line) in listing.lines.iter().enumerate() {
        let text = caption(number, line);
        let columns = text.lines().map(|line| line.chars().count()).max().unwrap_or(0);
        let size =
            Point::new(columns as f64 * CHARACTER.x + MARGIN, text.lines().count() as f64 * CHARACTER.y + MARGIN);
        let origin = format!("data-origin=\"{}\"", line.origin);
        let mut element = Element::create_with_properties(
            ShapeKind::new_box(&text),
            StyleAttr::simple(),
            Orientation::LeftToRight,
            size,
            origin,
        );
        element.pos =
            layout::core::geometry::Position::new(Point::zero(), size, Point::zero(), Point::splat(3.0 * MARGIN));
        handles.push(graph.add_node(element));
        for (source, (colour, is_dashed)) in
            line.operands.iter().filter_map(|it| Some((it.line?, arrow_style(it.kind))))
        {
            let style = format!("stroke=\"{colour}\"{}", if is_dashed { " stroke-dasharray=\"4\"" } else { "" });
            graph.add_edge(Arrow::simple_with_properties("", style), handles[source], handles[number]);
        }
    }
    let mut canvas = Canvas::default();
    graph.do_it(false, false, false, &mut canvas);
    Some(format!(
        "<svg width=\"{:.0}\" height=\"{:.0}\">{}</svg>",
        canvas.size.0 + MARGIN,
        canvas.size.1 + MARGIN,
        canvas.svg
    ))
}

impl Canvas {
    fn include(&mut self, point: Point) -> String {
        self.size = (self.size.0.max(point.x), self.size.1.max(point.y));
        format!("{:.0},{:.0} ", point.x, point.y)
    }
}

impl RenderBackend for Canvas {
    fn draw_rect(
        &mut self,
        corner: Point,
        size: Point,
        _: &StyleAttr,
        properties: Option<String>,
        _: Option<ClipHandle>,
    ) {
        self.include(corner.add(size));
        let (Point { x, y }, Point { x: width, y: height }, properties) =
            (corner, size, properties.unwrap_or_default());
        self.svg +=
            &format!("<rect x=\"{x:.0}\" y=\"{y:.0}\" width=\"{width:.0}\" height=\"{height:.0}\" {properties}/>");
    }

    fn draw_text(&mut self, centre: Point, text: &str, _: &StyleAttr) {
        let top = centre.y - (text.lines().count() as f64 - 1.0) * CHARACTER.y / 2.0;
        for (line, number) in text.lines().zip(0..) {
            let y = top + f64::from(number) * CHARACTER.y;
            self.svg += &format!("<text x=\"{:.0}\" y=\"{y:.0}\">{}</text>", centre.x, encode_text(line));
        }
    }

    /// The first pair is the start and its control point, and each other a control point and the point that it leads to.
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        _: (bool, bool),
        _: &StyleAttr,
        properties: Option<String>,
        _: &str,
    ) {
        let mut curve = String::new();
        for (index, &(first, second)) in path.iter().enumerate() {
            let (before, between) = [("M", "C"), ("", "")].get(index).copied().unwrap_or(("S", ""));
            curve += &format!("{before}{}{between}{}", self.include(first), self.include(second));
        }
        self.svg += &format!("<path d=\"{curve}\" {}/>", properties.unwrap_or_default());
    }

    // A graph of plain boxes has no other shapes.
    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
