package csv

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tandemrt/tandem/internal/numeric"
	"github.com/tandemrt/tandem/internal/testenv/property"
)

func parse[T numeric.Number](text string, options Options) (*Table, []T, error) {
	table, err := Scan(strings.NewReader(text), options)
	if err != nil {
		return nil, nil, err
	}
	cells := make([]T, table.Rows*table.Cols)
	return table, cells, Read(table, strings.NewReader(text), cells)
}

// show returns a table as "columns [cells]", or its error.
func show[T numeric.Number](text string, options Options) string {
	table, cells, err := parse[T](text, options)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(table.Cols, cells)
}

// spellings all hold one table.
var spellings = map[string]string{
	"clean":                 "1.5,-2\n1234.25,4\n",
	"no last line end":      "1.5,-2\n1234.25,4",
	"header":                "x,y\n1.5,-2\n1234.25,4\n",
	"numbered names":        "Sensor 1,Sensor 2\n1.5,-2\n1234.25,4\n",
	"title":                 "Results of 2024\n\nx,y\n1.5,-2\n1234.25,4\n",
	"title with no header":  "Results; final\n1.5,-2\n1234.25,4\n",
	"padded title":          "Results,\n,\nx,y\n1.5,-2\n1234.25,4\n",
	"notes above":           "Samples,2\nRate,0.5\nx,y\n1.5,-2\n1234.25,4\n",
	"name on two lines":     "\"x\n(m)\",y\n1.5,-2\n1234.25,4\n",
	"empty rows":            "\n\n1.5,-2\n  \n\n1234.25,4\n\n",
	"comments":              "# run 7, 8\n1.5,-2\n# 3,4\n1234.25,4\n",
	"semicolons":            "x;y\n1,5;-2\n1234,25;4\n",
	"semicolons and points": "1.5;-2\n1234.25;4\n",
	"German thousands":      "1,5;-2\n1.234,25;4\n",
	"French thousands":      "1,5;−2\n1\u202f234,25;4\n",
	"Swiss thousands":       "1.5;-2\n1'234.25;4\n",
	"English thousands":     "1.5,-2\n\"1,234.25\",4\n",
	"quoted commas":         "\"1,5\",-2\n\"1234,25\",4\n",
	"tabs":                  "x\ty\n1,5\t-2\n1234,25\t4\n",
	"bars":                  "1.5|-2\n1234.25|4\n",
	"savetxt":               "# x y\n1.500e+00 -2.000e+00\n1.23425E3 4.\n",
	"Fortran":               "1.5D+00 -2.0d0\n1.23425D+03 4D+0\n",
	"aligned":               "My own results\n     x    y\n   1.5   -2 \n1234.25  +4\n",
	"spaces and quotes":     "\"x\", \"y\"\n 1.5 , \"-2\"\n1234.25, 4\n",
	"trailing delimiter":    "x,y,\n1.5,-2,\n1234.25,4,\n",
	"starts at B3":          "Results,,\n,,\n,x,y\n,1.5,-2\n,1234.25,4\n",
	"stated delimiter":      "sep=;\n1,5;-2\n1234,25;4\n",
	"pandas":                ",x,y\n0,1.5,-2\n1,1234.25,4\n",
	"pandas with no names":  ",0,1\n0,1.5,-2\n1,1234.25,4\n",
	"R's write.table":       "\"x\" \"y\"\n\"1\" 1.5 -2\n\"7\" 1234.25 4\n",
	"rule":                  "x y\n--- ---\n1.5 -2\n1234.25 4\n",
	"long exponents":        "0.15+001 -0.2+001\n0.123425+004 4.0+000\n",
	"R":                     "\"\",\"x\",\"y\"\n\"a\",1.5,-2\n\"b\",1234.25,4\n",
}

func TestSpellingsOfOneTable(t *testing.T) {
	for name, text := range spellings {
		if got := show[float64](text, Options{}); got != "2 [1.5 -2 1234.25 4]" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

const labelled = "Staff\nname,Age,pay,note\n\"Doe, J\",30,1.5,\nRoe,40,2.5,new\n"

var cases = []struct {
	text    string
	options Options
	want    string
}{
	{"7", Options{}, "1 [7]"},
	{"1,2\n3,4\n", Options{}, "2 [1 2 3 4]"},
	{"0,1,2\n3,4,5\n", Options{}, "3 [0 1 2 3 4 5]"},
	{"100 200\n300 400\n", Options{}, "2 [100 200 300 400]"},
	{"Prices\n\nunit price\n1.234\n", Options{}, "1 [1.234]"},
	{"nan,-Inf\nNaN,1\n", Options{}, "2 [NaN -Inf NaN 1]"},
	{"1,234;2\n", Options{}, "2 [1.234 2]"},
	{"1.234;2,5\n", Options{}, "2 [1234 2.5]"},

	{labelled, Options{Columns: []string{"pay", "age"}}, "2 [1.5 30 2.5 40]"},
	{labelled, Options{Columns: []string{"1"}}, "1 [30 40]"},
	{"# a b\n1 2\n", Options{Columns: []string{"b"}}, "1 [2]"},
	{labelled, Options{}, `line 3, column "name": "Doe, J" is not a number; to leave a column out`},
	{labelled, Options{Columns: []string{"pey"}}, `did you mean "pay"?`},
	{labelled, Options{Columns: []string{"4"}}, "positions are 0 to 3"},
	{labelled + "Total,70,4,\n", Options{Columns: []string{"pay"}}, `line 5 is labelled "Total"; add rows: [0, -1] to leave it out, or rows: [0, 3]`},
	{labelled + "Total,70,4,\n", Options{Columns: []string{"pay"}, Rows: []int{0, -1}}, "1 [1.5 2.5]"},
	{labelled + "Total,70,4,\n", Options{Columns: []string{"pay"}, Rows: []int{0, 3}}, "1 [1.5 2.5 4]"},
	{"k,v\nAnn,4\nBob,5\nCy,2\nDi,11\n", Options{Columns: []string{"v"}}, "1 [4 5 2 11]"},
	{"k,v\nday 8,4\nday 9,5\nday 10,9\n", Options{Columns: []string{"v"}}, "1 [4 5 9]"},
	{"k,v\na,unknown\nb,2\n", Options{Columns: []string{"v"}}, `line 2, column "v": "unknown" is not`},
	{"a,a,b\n1,2,3\n", Options{Columns: []string{"a"}}, "several columns"},
	{"ND,ND\n2.5,3\n", Options{}, "line 1 may be the names of the columns, or a row"},
	{"ND,ND\n2.5,3\n", Options{Header: new(true)}, "2 [2.5 3]"},
	{"2024-01-01,abc\n2024-01-02,5\n2024-01-03,6\n", Options{Columns: []string{"1"}}, "line 1 may be the names of the columns, or a row"},
	{"2024-01-01,abc\n2024-01-02,5\n2024-01-03,6\n", Options{Columns: []string{"1"}, Header: new(false)}, `line 1, cell 2: "abc" is not`},
	{"a,0,1\nx,1,2\ny,3,4\n", Options{Columns: []string{"1", "2"}}, "line 1 may be data, or the names"},
	{"a;b\n1;2\n;\n;\n", Options{}, "line 3"},
	{"1,2\n", Options{Columns: []string{"a"}}, "has no header"},

	// What is ambiguous, and the option that settles it.
	{"1.234;2\n", Options{}, "line 1: 1.234 is ambiguous; add decimal: point if it means 1.234, or decimal: comma if it means 1234"},
	{"1.234;2\n", Options{Decimal: Comma}, "2 [1234 2]"},
	{"1,234\t2\n", Options{}, "1,234 is ambiguous"},
	{"1,234\t2\n", Options{Decimal: Point}, "2 [1234 2]"},
	{"price\n1,5\n2,25\n", Options{}, "line 2: 1,5 may be one number or two"},
	{"1,5\n2\n", Options{}, "one number or two"},
	{"1,5\n2,05\n", Options{}, "one number or two"},
	{"price\n1,5\n2,25\n", Options{Decimal: Comma}, "1 [1.5 2.25]"},
	{"title\n1,5\n3,25\n", Options{Decimal: Point}, "2 [1 5 3 25]"},
	{"0,1\n0.5,1.5\n", Options{}, "may be data, or the names of the columns"},
	{"0,1\n0.5,1.5\n", Options{Header: new(true)}, "2 [0.5 1.5]"},
	{"0,1\n0.5,1.5\n", Options{Header: new(false)}, "2 [0 1 0.5 1.5]"},
	{"0\n1.5\n2.5\n", Options{}, "may be data, or the names"},
	{"0\n0.5\n1.0\n", Options{}, "may be data, or the names"},
	{"0\n1.5\n2.5\n", Options{Header: new(true)}, "1 [1.5 2.5]"},
	{"0\n1.5\n2.5\n", Options{Header: new(false)}, "1 [0 1.5 2.5]"},
	{"0\n1.5\n2\n", Options{}, "1 [0 1.5 2]"},
	{"0\n0.1\n0.2\n0.3\n", Options{}, "may be data, or the names"},
	{"0.0\n1.5\n2.5\n", Options{}, "1 [0 1.5 2.5]"},
	{"x\n0\n1.5\n2.5\n", Options{}, "1 [0 1.5 2.5]"},
	{"Report\n\"\"\n1.5\n", Options{}, `line 2, column "Report": an empty cell`},
	{"Report\n\"\"\nx\n1.5\n", Options{}, "1 [1.5]"},
	{"x,2024\n1,2\n", Options{}, "add header: true"},
	{"x,2024\n1,2\n", Options{Header: new(true)}, "2 [1 2]"},
	{"x,y\n1,2\n", Options{Header: new(true)}, "2 [1 2]"},
	{",4\n3", Options{Header: new(true), Decimal: Point}, "1 [3]"},
	{"x,y\n1,2\n", Options{Header: new(false)}, `"x" is not a number`},
	{"about 1.5\n2\n", Options{}, "may be a heading"},
	{"Sensor 1\n2\n", Options{Header: new(true)}, "1 [2]"},

	// Numbers that are names.
	{"0,1,2\n10,20,30\n40,50,60\n", Options{}, "line 1 may be data, or the names of the columns; add header: true"},
	{"0,1,2\n10,20,30\n40,50,60\n", Options{Header: new(true)}, "3 [10 20 30 40 50 60]"},
	{"1,2,3\n9,4,7\n", Options{}, "line 1 may be data"},
	{"1,2,3\n4,5,6\n", Options{}, "3 [1 2 3 4 5 6]"},
	{"2010,2020\n7,4\n", Options{}, "line 1 may be data"},
	{"400 450 500\n0.1 0.7 0.2\n", Options{}, "line 1 may be data"},
	{"7,3\n0.5,1.5\n2.5,NA\n", Options{}, "line 1 may be data"},
	{"7,3\n0.5,1.5\n2.5,3.5\n", Options{Header: new(true)}, "2 [0.5 1.5 2.5 3.5]"},
	{"7,3\n0.5,1.5\n2,3.5\n", Options{}, "2 [7 3 0.5 1.5 2 3.5]"},
	{"0,0\n0.5,1.5\n2.5,3.5\n", Options{}, "2 [0 0 0.5 1.5 2.5 3.5]"},
	{"2023,2019,1990\n7,4,1500\n", Options{}, "line 1 may be data"},
	{"2023,2019\n1990,2001\n", Options{}, "2 [2023 2019 1990 2001]"},
	{"2024\n7\n4.5\n", Options{}, "line 1 may be data"},
	{"2024\n1700\n950\n", Options{}, "1 [2024 1700 950]"},
	{"3\n0.5\n1.5\n2.5\n", Options{}, "line 1 may be data"},
	{"1\n0.5\n0.25\n", Options{}, "1 [1 0.5 0.25]"},
	{"\"7\",\"3\"\n1,2\n", Options{}, "line 1 may be data"},
	{"land,2020,2021\nPeru,7,4\n", Options{Columns: []string{"1"}}, "line 1 may be data"},
	{",2020,2021\n1,7,4\n", Options{Missing: AsNaN}, "line 1 may be data"},
	{"a b\n1 1.5 2.5\n2 3.5 4.5\n", Options{}, "line 1 may be a title, or the header"},
	{"a b\n1 1.5 2.5\n2 3.5 4.5\n", Options{Header: new(true), Columns: []string{"b"}}, "1 [2.5 4.5]"},
	{"a b\n1 1.5 2.5\n2 3.5 4.5\n", Options{Header: new(false)}, "3 [1 1.5 2.5 2 3.5 4.5]"},
	{"\"a\"\n\"1\" 1.5\n\"2\" 3.5\n", Options{}, "1 [1.5 3.5]"},
	{"\"a\",\"b\"\n\"x\",1,2\n\"y\",3,4\n", Options{}, "2 [1 2 3 4]"},
	{"a b\nAnn 1 2\nBob 3 4\n", Options{Header: new(true)}, "2 [1 2 3 4]"},
	{"Title\n2020 2021\n5 6\n", Options{Header: new(true)}, "2 [5 6]"},

	// Missing values.
	{"a,b\n1,2\n,\n3,4\n", Options{}, `line 3, column "a": an empty cell is not a number; add missing: nan`},
	{"a,b\n1,2\n,\n3,NA\n,\n", Options{Missing: AsNaN}, "2 [1 2 NaN NaN 3 NaN NaN NaN]"},
	{"a,b\n1,2\n,\n3,nan\n5,6\n", Options{Missing: SkipRow}, "2 [1 2 5 6]"},
	{"a,b\n1,\n3,4\n", Options{Missing: SkipRow, Columns: []string{"a"}}, "1 [1 3]"},
	{",\n1,\n2,\n3,4\n", Options{Missing: AsNaN}, "2 [NaN NaN 1 NaN 2 NaN 3 4]"},
	{"v\n1\n\n2\n\n", Options{}, `line 3, column "v": an empty cell`},
	{"v\n\n1\n \n2\n\n", Options{Missing: AsNaN}, "1 [NaN 1 NaN 2]"},
	{"a,b\n1,\n", Options{Missing: SkipRow}, "leave no row"},
	{"v\n1\n<2\n", Options{Missing: SkipRow}, `"<2" is not a number; to end above line 3, add rows: [0, 1]`},

	// Rows.
	{"v\n1\n2\n3\n4\n", Options{Rows: []int{1, 3}}, "1 [2 3]"},
	{"a,b\n1,2\n3,4\nSource: us\nTotal,6\n", Options{Rows: []int{1, -2}}, "2 [3 4]"},
	{"v\n1\n2\n", Options{Rows: []int{0, 3}}, "rows ends at 3, but the table has 2"},
	{"v\n1\n2\n", Options{Rows: []int{2}}, "leave no row"},
	{"v\n<0.01\n2\n4\n", Options{}, `line 2, column "v": "<0.01" is not a number; to start below line 2, add rows: [1]`},
	{"v\n<0.01\n2\n4\n", Options{Rows: []int{1}}, "1 [2 4]"},
	{"Results\nv\n2\n", Options{}, "if the lines above it are titles, add skip: 1"},
	{"\"Results\nv\n2\nx\n", Options{Skip: 1}, `line 4, column "v"`},
	{"a,b\nlow,high\n1,2\n", Options{}, `line 2, column "a": "low" is not`},
	{"a,b\nfailed\n1,2\n", Options{}, "line 2 is not as wide"},
	{"<0.01\n2\n", Options{}, `line 1, cell 1: "<0.01" is not`},
	{"***** *****\n1 2\n", Options{}, `line 1, cell 1: "*****" is not`},

	// A bad first row must not pass for a header.
	{"1,2x\n3,4\n", Options{}, `line 1, cell 2: "2x" is not`},
	{"a,b\nTrue,False\n1,0\n", Options{}, `line 2, column "a": "True" is not a number; write 1 for true`},
	{"true,predicted\n1,0\n", Options{}, "2 [1 0]"},
	{"2D3\n4\n", Options{}, `"2D3" is not`},
	{"1.2.3\n4\n", Options{}, `line 1, cell 1: "1.2.3" is not`},
	{"x,y\nNA,NA\n1,2\n", Options{}, `line 2, column "x": "NA" is not`},
	{"x\n#N/A\n1\n", Options{}, `"#N/A" is not`},
	{",2\n3,4\n", Options{}, "line 1, cell 1: an empty cell"},
	{"NA,2,\n3,4,5\n", Options{}, `line 1, cell 1: "NA" is not`},

	{"", Options{}, "the file is empty"},
	{"x,y\n", Options{}, "no row up to line 1 has a number"},
	{"1,2\n# end\n", Options{Header: new(true)}, "no rows below its header"},
	{"x\n1\n\"\"\n2\n", Options{}, `line 3, column "x": an empty cell`},
	{"1,2,3\n4,5\n6,7,8\n", Options{}, "line 2 is not as wide"},
	{"1.0,2\n4,5,6\n7,8\n", Options{}, "line 2 is not as wide"},
	{"x,y\n1,2\nx,y\n3,4\n", Options{}, `line 3, column "x"`},
	{"1,5;2\n2.5;3\n", Options{}, "line 2, cell 1: 2.5 needs a decimal point, but 1,5 on line 1 shows"},
	{"k,v\n\"a,1\nb,2\n\"c\",3\nd,4\n", Options{Columns: []string{"v"}}, "line 2 has a quote that is not closed"},
	{"a,b\n1.5,2.5\n3.5,\"4.", Options{}, "line 3 has a quote that is not closed"},
	{"a,b\n3.5,\"4.\"", Options{}, "2 [3.5 4]"},
	{"1e999\n", Options{}, "does not fit in float64"},
}

func TestTablesAndRefusals(t *testing.T) {
	for _, c := range cases {
		if got := show[float64](c.text, c.options); !strings.Contains(got, c.want) {
			t.Errorf("%q with %+v:\ngot  %s\nwant %s", c.text, c.options, got, c.want)
		}
	}
}

func TestColumnsThatSkipDifferentRowsAreMisaligned(t *testing.T) {
	const text = "full,short,gappy\n1,1,1\n2,2,\n3,,3\n"
	scan := func(column string) *Table {
		table, err := Scan(strings.NewReader(text), Options{Columns: []string{column}, Missing: SkipRow})
		if err != nil {
			t.Fatal(err)
		}
		return table
	}
	if scan("full").Misaligned(scan("short")) || !scan("full").Misaligned(scan("gappy")) {
		t.Error("a column that ends early lines up with a full one, and one with a gap does not")
	}
}

func TestIntegersAreExactOrRefused(t *testing.T) {
	for text, want := range map[string]string{
		"9007199254740993,1e3,-2.0": "3 [9007199254740993 1000 -2]",
		"1\n2.5":                    "line 2, cell 1: 2.5 is not a whole number",
		"9007199254740993.0":        "would be rounded",
		"9223372036854775808":       "does not fit in int64",
	} {
		if got := show[int64](text, Options{}); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestEvidenceBeyondTheSample(t *testing.T) {
	_, cells, err := parse[float64](strings.Repeat("1.234;1\n", 2*sampleLines)+"0,5;1\n", Options{})
	if err != nil || len(cells) != 4*sampleLines+2 || cells[0] != 1234 {
		t.Errorf("got %d cells, %v", len(cells), err)
	}
}

func TestAChangedFileIsRefused(t *testing.T) {
	table, cells, err := parse[float64]("1\n2\n", Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"1\n", "1\n2\n3\n", "1\nx\n"} {
		if err := Read(table, strings.NewReader(text), cells); err == nil || !strings.Contains(err.Error(), "changed") {
			t.Errorf("%q: got error %v", text, err)
		}
	}
}

// TestNoTableIsMisread allows a refusal only for an ambiguity.
func TestNoTableIsMisread(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		style := rapid.SampledFrom([][2]string{{",", "."}, {", ", "."}, {";", ","}, {";", "."}, {"\t", "."}, {"\t", ","}, {" ", "."}}).Draw(t, "style")
		rows, cols := rapid.IntRange(1, 4).Draw(t, "rows"), rapid.IntRange(1, 4).Draw(t, "cols")
		text := rapid.SampledFrom([]string{"", "Results\n", "Results, part 2\n\n", "# made by hand\n"}).Draw(t, "title")
		if rapid.Bool().Draw(t, "header") {
			text += strings.Join([]string{"x", "y2", "t(s)", "w"}[:cols], style[0]) + "\n"
		}
		if cols == 1 {
			style[1] = "." // else the file is also one of two columns
		}
		var want []float64
		for range rows {
			cells := make([]string, cols)
			for j := range cells {
				v := float64(rapid.IntRange(-20000, 20000).Draw(t, "digits")) / math.Pow10(rapid.IntRange(0, 4).Draw(t, "places"))
				want, cells[j] = append(want, v), strings.Replace(strconv.FormatFloat(v, 'f', -1, 64), ".", style[1], 1)
			}
			text += strings.Join(cells, style[0]) + rapid.SampledFrom([]string{"\n", "\n\n"}).Draw(t, "end")
		}
		table, got, err := parse[float64](text, Options{})
		if err != nil && !strings.Contains(err.Error(), " add ") || err == nil && (table.Cols != cols || !slices.Equal(got, want)) {
			t.Fatalf("%q: got %v, %v", text, got, err)
		}
	})
}

// FuzzScan expects no panic, and that what Scan accepts can be read.
func FuzzScan(f *testing.F) {
	for _, text := range spellings {
		f.Add(text, "", uint8(0))
	}
	for i, c := range cases {
		f.Add(c.text, strings.Join(c.options.Columns, " "), uint8(i))
	}
	f.Fuzz(func(t *testing.T, text, columns string, choices uint8) {
		options := Options{Decimal: Mark(choices % 3), Header: []*bool{nil, new(true), new(false)}[choices/3%3], Missing: Missing(choices / 9 % 3)}
		options.Skip, options.Rows = int(choices/27%2), [][]int{nil, {1}, {0, -1}}[choices/54%3]
		options.Columns = slices.Collect(strings.FieldsSeq(columns))
		table, err := Scan(strings.NewReader(text), options)
		if err != nil {
			return
		}
		if table.Rows == 0 || table.Cols == 0 {
			t.Fatalf("got a table of %d × %d", table.Rows, table.Cols)
		}
		err = Read(table, strings.NewReader(text), make([]float64, table.Rows*table.Cols))
		if err != nil && !strings.Contains(err.Error(), "does not fit") {
			t.Fatal(err)
		}
	})
}
