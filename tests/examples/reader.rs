//! Files as people save them give the clean file's values, or a message that names the cause.

use std::assert_matches;

use crate::common::{Decimal, Format, Sheet, Split, Values};

fn sheet(text: &str) -> anyhow::Result<Sheet> {
    Sheet::parse(text, Format::default(), &["y"])
}

/// Every column's inferred values, as text in which NaN equals NaN.
fn contents(sheet: &Sheet) -> anyhow::Result<String> {
    let columns = (0..sheet.names().len()).map(|column| sheet.feature(column));
    Ok(format!("{:?} {:?}", sheet.names(), columns.collect::<anyhow::Result<Vec<_>>>()?))
}

fn refusal(text: &str) -> String {
    format!("{:#}", sheet(text).and_then(|sheet| contents(&sheet)).unwrap_err())
}

fn column_of(cells: impl Iterator<Item = String>) -> String {
    cells.fold("x,y\n".to_owned(), |text, cell| text + &cell + ",0\n")
}

#[test]
fn other_spellings_of_a_file_give_the_same_values() {
    let expected = r#"["x", "city", "y"] [Numeric([1234.5, NaN]), Categorical([Some("São Paulo"), None]), Numeric([-0.5, 2.0])]"#;
    for text in [
        "x,city,y\n1234.5,São Paulo,-0.5\n,,2\n",
        "\u{feff}x,city,y\r\n1234.5,São Paulo,-0.5\r\nNA,NA,2",
        "x,city,y\r1.2345e3,Sa\u{303}o Paulo,−0.5\rnan,?,2.0\r\r",
        "x;city;y\n1.234,5;São Paulo;-0,5\n;;2\n;;\n;;\n",
        "sep=;\nx;city;y\n1\u{a0}234,5;São Paulo;-0,5\n#N/A;;2\n",
        "x\tcity\ty\t\n1,234.5\tSão Paulo\t-.5\t\n\n   \n\t\t+2\t\n",
        "y\nExported today,,\n\nx , city , y \n\"1,234.5\", São Paulo ,-0.5\n,,2,\n",
        "\"\",\"x\",\"city\",\"y\"\n\"1\",1234.5,\"São Paulo\",-0.5\n\"2\",NA,NA,2\n",
    ] {
        assert_eq!(contents(&sheet(text).unwrap()).unwrap(), expected, "{text}");
    }
}

#[test]
fn broken_files_are_refused_with_the_cause() {
    for (text, cause) in [
        (" \n", "empty"),
        ("x,y\n", "no rows"),
        ("x,z\n1,2\n", "no column is named `y`; line 1 has `x`, `z`"),
        ("x y\n1 2\n", "--delimiter"),
        ("x,x,y\n1,2,3\n", "two columns are named `x`"),
        ("x,,y\n1,2,3\n", "column 2 has values but no name"),
        ("x,y\n\n1,2\r\n\r\n3\n", "line 5 has 1 cells"),
        ("x,y\n1,5,2\n", "line 2 has 3 cells"),
        ("y,x\n1,\"a\n2,b\n", "opens on line 2 is never closed"),
        ("y\n1\n\n2\n", "before line 4 is blank"),
        ("x,y\n1,1\nten,2\n3,3\n", "column `x` has `ten` on line 3"),
        ("x,y\n1,1\ninf,2\n3,3\n", "`inf` on line 3, which is not a finite number"),
        ("x,y\nkg,m\n1,1\n2,2\n", "`kg` on line 2"),
        ("x;y\n1.5;1\n2,5;2\n", "`2,5` on line 3, which has the other decimal mark"),
        ("x,y\nParis,1\nparis.,2\n", "`paris.` on line 3, and elsewhere the similar `Paris`"),
    ] {
        assert!(refusal(text).contains(cause), "{text:?}: {}", refusal(text));
    }
}

#[test]
fn an_ambiguous_mark_is_settled_by_the_file_or_the_user() {
    let first = |sheet: Sheet| sheet.numbers(0).unwrap()[0];
    assert_eq!(first(sheet("x;y\n1.234;0,5\n").unwrap()), 1234.0);
    assert_eq!(first(sheet("x;y\n1.234;0.5\n").unwrap()), 1.234);
    assert_eq!(first(sheet("x,y\n1.234,1\n").unwrap()), 1.234);
    for text in ["x;y\n1.234;1\n", "x,y\n\"1,234\",1\n"] {
        assert!(refusal(text).contains("--decimal"));
    }
    let format = Format { delimiter: Some(b' '), decimal: Some(Decimal::Comma) };
    assert_eq!(first(Sheet::parse("x y\n1,234 1\n", format, &["y"]).unwrap()), 1.234);
}

#[test]
fn dates_ids_and_amounts_never_become_categories_unasked() {
    let name = |i: usize| i.to_string().bytes().map(|digit| char::from(digit + 49)).collect();
    let cases: [(&dyn Fn(usize) -> String, &str); 8] = [
        (&|i| format!("2024-01-{:02}", i % 28 + 1), "dates"),
        (&|i| format!("Jan {} 2024", i % 28 + 1), "dates"),
        (&|i| format!("${}", i % 50), "units"),
        (&|i| format!("{} kg", i % 50), "units"),
        (&|i| if i % 3 == 0 { format!("{i}.5") } else { format!("({i}.5)") }, "`(1.5)` on line 3"),
        (&name, "ids"),
        (&|i| name(i % 1500), "ids"),
        (&|i| if i % 10 == 0 { i.to_string() } else { "none".to_owned() }, "`none` on line 3"),
    ];
    for (cell, cause) in cases {
        let message = refusal(&column_of((0..6000).map(cell)));
        assert!(message.contains(cause) && message.contains("--categorical"), "{message}");
    }
    let bands = sheet(&column_of((0..60).map(|i| format!("{0}0-{0}9", i % 6 + 2)))).unwrap();
    assert_matches!(bands.feature(0).unwrap(), Values::Categorical(_));
}

#[test]
fn columns_are_found_in_any_case_unless_that_is_ambiguous() {
    let sheet = sheet("Age,dose,DOSE,Y\n1,2,3,4\n").unwrap();
    assert_eq!(["age", "DOSE", "y"].map(|name| sheet.find(name).unwrap()), [0, 2, 3]);
    assert!(sheet.find("Dose").unwrap_err().to_string().contains("no column `Dose`"));
}

#[test]
fn a_split_has_only_train_and_test() {
    let sheet = sheet("a,b,y\ntrain,train,1\nTest,valid,\n").unwrap();
    assert_eq!(sheet.split(Some(0)).unwrap(), Split { train: vec![0], test: vec![1] });
    assert!(sheet.split(Some(1)).unwrap_err().to_string().contains("`valid` on line 3"));
    assert!(sheet.numbers(2).unwrap_err().to_string().contains("no value on line 3"));
}
